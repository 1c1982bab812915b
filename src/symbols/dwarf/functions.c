#include "symbols/dwarf/functions.h"

enum {
    /* Deeper calls count as part of their caller. Each costs a frame for all that are below it. */
    DEEPEST_NESTING = 1000,
};

void function_index_free(struct function_index *index)
{
    ARRAY_FOREACH(function, &index->functions)
        array_free(&(*function)->inlined);
    array_free(&index->functions);
    array_free(&index->outer);
    array_free(&index->nested);
}

static void add_function(struct function_index *index, struct range_map *map, Dwarf_Die *die)
{
    size_t ranges_before = map->count;
    unit_add_ranges(index->unit, die, map, index->functions.count);
    if (map->count == ranges_before)
        return;
    struct function *function = arena_allocate(index->memory, sizeof *function);
    function->call.die = die->addr;
    array_push(&index->functions, function);
}

static void read_functions(struct function_index *index, struct range_map *map, bool everywhere)
{
    struct unit *unit = index->unit;
    for (struct die_walk walk = die_walk_below(unit, &unit->root); die_walk_next(&walk);) {
        int tag = dwarf_tag(&walk.die);
        if (tag == DW_TAG_subprogram)
            add_function(index, map, &walk.die);
        walk.enter = everywhere || tag == DW_TAG_namespace || tag == DW_TAG_module;
    }
    range_map_seal(map);
}

static struct function *function_at(struct function_index *index, uint64_t address)
{
    if (!index->outer_read)
        read_functions(index, &index->outer, false);
    index->outer_read = true;
    const struct mapped_range *range = range_map_find(&index->outer, address);
    if (!range) {
        if (!index->nested_read)
            read_functions(index, &index->nested, true);
        index->nested_read = true;
        range = range_map_find(&index->nested, address);
    }
    return range ? index->functions.items[range->value] : NULL;
}

static void read_body(struct function_index *index, struct function *function)
{
    ARRAY(struct call *) calls = {0};
    ARRAY(struct call *) enclosing = {0}; /* by the depth of a DIE */
    array_push(&enclosing, &function->call);
    Dwarf_Die die = unit_die_at(index->unit, function->call.die);
    for (struct die_walk walk = die_walk_below(index->unit, &die); die_walk_next(&walk);) {
        int tag = dwarf_tag(&walk.die);
        walk.enter = walk.depth < DEEPEST_NESTING &&
                     (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                      tag == DW_TAG_try_block || tag == DW_TAG_catch_block);
        if (!walk.enter)
            continue;
        struct call *innermost = enclosing.items[walk.depth - 1];
        if (tag == DW_TAG_inlined_subroutine) {
            struct call call = {.die = walk.die.addr, .caller = innermost};
            innermost = arena_allocate(index->memory, sizeof call);
            *innermost = call;
            unit_add_ranges(index->unit, &walk.die, &function->inlined, calls.count);
            array_push(&calls, innermost);
        }
        enclosing.count = walk.depth;
        array_push(&enclosing, innermost);
    }
    range_map_seal(&function->inlined);
    function->calls = arena_copy(index->memory, calls.items, calls.count * sizeof *calls.items);
    function->body_read = true;
    array_free(&calls);
    array_free(&enclosing);
}

struct call *function_index_call_at(struct function_index *index, uint64_t address)
{
    struct function *function = function_at(index, address);
    if (!function)
        return NULL;
    if (!function->body_read)
        read_body(index, function);
    const struct mapped_range *range = range_map_find(&function->inlined, address);
    return range ? function->calls[range->value] : &function->call;
}
