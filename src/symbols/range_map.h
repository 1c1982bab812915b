/*
 * Finds the innermost of many address ranges that may nest or overlap. Add the ranges, seal the
 * map, then look up. All zeroes is an empty map; release it with array_free().
 */
#pragma once

#include "base/array.h"

#include <stdint.h>

struct mapped_range {
    uint64_t start, end;
    uint64_t value;
    size_t outer; /* 1 + the index of the nearest earlier range that ends later; 0 if none */
};

struct range_map {
    struct mapped_range *items;
    size_t count, capacity;
};

/* Ignores empty ranges, and those of code that the linker dropped, which it leaves at 0 or 1. */
void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint64_t value);
void range_map_seal(struct range_map *map);

/* Of the ranges that hold `address`, the last to start, and then the greatest value; or NULL. */
const struct mapped_range *range_map_find(const struct range_map *map, uint64_t address);
