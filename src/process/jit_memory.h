/*
 * The executable memory of a recorded process that is still running. Nothing else of it is read,
 * and nothing of a later process with the same pid. Not thread-safe.
 */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "process/jit_ranges.h"

/* Only `pid` needs a value to begin with. */
struct jit_memory {
    int32_t pid;
    bool is_gone;        /* or is not ours to read */
    int64_t started_at;  /* on the monotonic clock, as are the other times */
    int64_t surveyed_at; /* when `executable` was last brought up to date */
    ARRAY(struct jit_range) executable;
};

/*
 * Fills the part of `buffer` for which `wanted` lies in the same executable memory as `address`,
 * and returns that part; absent if there is none. The process ran there at `sampled_at`.
 */
struct region jit_memory_read(struct jit_memory *memory, uint64_t address, int64_t sampled_at,
                              struct jit_range wanted, uint8_t *buffer);

void jit_memory_free(struct jit_memory *memory);
