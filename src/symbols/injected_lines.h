/*
 * Source lines for the files that `perf inject --jit` writes, from the jitdump beside them. Their
 * own line tables will not do: V8's addresses are shifted, and only the dump says who wrote it.
 */
#pragma once

#include "base/interner.h"
#include "process/jit.h"

#include <pthread.h>

/* The dumps read so far. All zeroes is empty. Thread-safe. */
struct injected_lines {
    pthread_mutex_t lock;
    struct interner paths;
    ARRAY(struct jit_dump *) dumps; /* by the id of their path; NULL if unreadable */
};

/* The load that the image was made from, or NULL. It lives as long as `lines`. */
const struct jit_code *injected_code_of(struct injected_lines *lines, struct image *image);
void injected_lines_free(struct injected_lines *lines);
