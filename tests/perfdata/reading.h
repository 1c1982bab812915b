/* Reads a whole recording into a form that tests can compare. */
#pragma once

#include "perfdata/recording.h"
#include "support/builder.h"
#include "support/support.h"

#include <criterion/criterion.h>

struct reading {
    struct recording *recording; /* at its end */
    const struct recording_info *info;
    struct text lines; /* one for each record, with all its fields */
    size_t samples;
    bool in_order;
    const char *damage; /* NULL if it was whole */
};

/* Releases each sample as soon as it is described. Fails the test if nothing can be read. */
struct reading read_whole(const char *path);
/* Takes over `recording`. */
struct reading read_rest(struct recording *recording);
/* Writes the builder's records as a plain file, frees the builder, and reads them. */
struct reading read_built(struct builder *builder);
/* Likewise, and compares the lines. If `expected` ends within a line, the rest is ignored. */
void assert_lines(struct builder *builder, const char *expected);
void reading_free(struct reading *reading);

/* A path that gives the file's bytes through a pipe, once. */
const char *through_pipe(const char *path);

/* A process with `rounds` rounds of samples on three CPUs, each with a stack of its own. */
struct builder build_workload(unsigned rounds, uint32_t stack_size, bool swapped, bool markers);
