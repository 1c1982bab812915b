/* Finds the files that a JIT compiler wrote: under --symfs, in its container, or on the host. */
#pragma once

#include "base/file_contents.h"
#include "image/image.h"

#define JIT_MAP_FOLDER "/tmp"
#define JIT_MAP_PATH JIT_MAP_FOLDER "/perf-%d.map"

/* A file's date may be behind by a tick of the kernel's clock. */
#define LONGEST_TICK (NANOSECONDS_PER_SECOND / 100)

/* Where the files of one process may be. */
struct jit_places {
    const struct search_options *search;
    int32_t pid;
    bool may_be_on_host;    /* at their own paths */
    bool is_live;           /* the recording comes through a pipe, so they may still grow */
    int64_t earliest_write; /* a file last written before this is another process's; may be 0 */
};

/* `time` is when the process first needed them, on the recording's clock; 0 if not known. */
struct jit_places jit_places_of(const struct search_options *search, const struct origin *origin,
                                int32_t pid, uint64_t time);

/* A date, in ns since 1970, at which `time` was yet to come; 0 if that cannot be told. */
int64_t jit_date_before(const struct origin *origin, uint64_t time);

bool jit_is_map_name(const char *name);

/* These two give NULL if there is no such file. Caller frees. */
char *jit_find_dump(const struct jit_places *places, const char *path);
char *jit_find_own_map(const struct jit_places *places);

/* False unless `path`, which may be NULL, is readable and has more than `size` bytes. */
bool jit_load_if_longer(const char *path, size_t size, struct file_contents *contents);
