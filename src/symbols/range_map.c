#include "symbols/range_map.h"

#include "base/numbers.h"
#include "base/sorted.h"

void range_map_add(struct range_map *map, uint64_t start, uint64_t end, uint64_t value)
{
    if (start > 1 && start < end)
        array_push(map, (struct mapped_range){.start = start, .end = end, .value = value});
}

static int compare_ranges(const void *left, const void *right)
{
    const struct mapped_range *a = left;
    const struct mapped_range *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->value, b->value);
}

/* Both arguments and result count from 1, so that 0 can mean none. */
static size_t first_ending_after(const struct range_map *map, size_t position, uint64_t address)
{
    while (position && map->items[position - 1].end <= address)
        position = map->items[position - 1].outer;
    return position;
}

void range_map_seal(struct range_map *map)
{
    array_sort(map, compare_ranges);
    for (size_t i = 0; i < map->count; i++)
        map->items[i].outer = first_ending_after(map, i, map->items[i].end);
}

const struct mapped_range *range_map_find(const struct range_map *map, uint64_t address)
{
    size_t position = first_ending_after(map, array_count_up_to(map, address), address);
    return position ? &map->items[position - 1] : NULL;
}
