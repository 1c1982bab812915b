#include "process/jit_map.h"

#include "base/lines.h"

struct jit_map {
    struct file_contents contents;
    ARRAY(struct jit_range) ranges;
    ARRAY(struct bytes) names; /* of the ranges, in the file */
    struct jit_ranges index;
    bool is_settled;
};

bool jit_map_take_line(struct bytes *text, struct jit_range *range, struct bytes *name)
{
    while (text->size) {
        *name = take_line(text);
        if (take_hexadecimal(name, &range->start) && take_hexadecimal(name, &range->size) &&
            name->size)
            return true;
    }
    return false;
}

struct jit_map *jit_map_create(struct file_contents contents, bool is_settled)
{
    struct jit_map *map = allocate(1, sizeof *map);
    map->contents = contents;
    map->is_settled = is_settled;
    struct bytes text = without_byte_order_mark(contents.bytes);
    struct jit_range range;
    struct bytes name;
    while (map->ranges.count < JIT_RANGES_MAX && jit_map_take_line(&text, &range, &name)) {
        array_push(&map->ranges, range);
        array_push(&map->names, name);
    }
    map->index = jit_ranges_index(map->ranges.items, (uint32_t)map->ranges.count);
    return map;
}

void jit_map_destroy(struct jit_map *map)
{
    if (!map)
        return;
    jit_ranges_free(&map->index);
    array_free(&map->names);
    array_free(&map->ranges);
    file_contents_free(&map->contents);
    free(map);
}

static bool is_same_name(struct bytes a, struct bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

struct jit_claim jit_map_find(const struct jit_map *map, uint64_t address, struct interner *names)
{
    uint32_t line;
    if (!jit_ranges_find(&map->index, address, UINT32_MAX, &line))
        return (struct jit_claim){0};
    struct jit_claim claim = {.extent = map->ranges.items[line], .is_claimed = true};
    struct bytes name = map->names.items[line];
    while (!map->is_settled && (claim.extent.size || !claim.is_ambiguous) &&
           jit_ranges_find(&map->index, address, line, &line)) {
        struct jit_range earlier = map->ranges.items[line];
        if (earlier.start != claim.extent.start || earlier.size != claim.extent.size)
            claim.extent = (struct jit_range){0};
        claim.is_ambiguous |= !is_same_name(name, map->names.items[line]);
    }
    if (!claim.is_ambiguous)
        claim.name = interner_keep(names, name.data, name.size);
    return claim;
}
