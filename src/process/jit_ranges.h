/*
 * Finds the last of many address ranges that covers an address, however they overlap. Each range
 * is filed under the one or two blocks that it touches, among blocks just large enough to hold it,
 * so building takes linear time and a lookup reads one short list for each size of block.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jit_range {
    uint64_t start, size;
};

/* All zeroes is empty. */
struct jit_ranges {
    const struct jit_range *ranges; /* borrowed */
    uint32_t *list_starts;          /* by a block's hash, into `members` */
    uint32_t *members;              /* indices of ranges, ascending in each list */
    size_t list_mask;
    uint64_t block_sizes; /* those in use, each a power of two */
};

enum {
    JIT_RANGES_MAX = INT32_MAX,
};

struct jit_ranges jit_ranges_index(const struct jit_range *ranges, uint32_t count);
void jit_ranges_free(struct jit_ranges *index);

/* The highest index below `limit` whose range covers `address`. */
bool jit_ranges_find(const struct jit_ranges *index, uint64_t address, uint32_t limit,
                     uint32_t *found);
