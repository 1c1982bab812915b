/* Binary search for the item that an address or an offset falls in. */
#pragma once

#include "base/numbers.h"

#include <stddef.h>
#include <stdint.h>

/*
 * How many items have a key of at most `key`, so the one before that is the last such item. Each
 * item starts with its key, a uint64_t, and they are in ascending order.
 */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define array_count_up_to(array, key)                                                              \
    count_up_to((array)->items, (array)->count, sizeof *(array)->items, key)

/* For qsort(), to put such items in that order. */
static inline int compare_keys(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
