/* The header of a file-mode recording, and the sections that it points to. */
#pragma once

#include "perfdata/damage.h"
#include "perfdata/input.h"
#include "perfdata/metadata.h"

/* Where a file's records lie. */
struct extent {
    uint64_t start, end;
    const char *early_end; /* why records are known to be missing after `end`; else NULL */
};

/* Fails only if the events cannot be read, as no sample has a meaning without them. */
bool header_read(const struct input *input, struct metadata *metadata, struct extent *records,
                 struct damage *damage, struct error *error);
