/*
 * Which function of a unit, and which of its inlined calls, is at an address. The unit is skimmed
 * for functions at the first lookup, and a function's body is read at the first lookup within it.
 */
#pragma once

#include "base/arena.h"
#include "symbols/dwarf/unit.h"

struct source_frame;

/* A real function, or a call inlined into one. */
struct call {
    const void *die;
    struct call *caller; /* NULL for the real function */

    /* For the owner of the index to fill in; they start as zeroes. */
    const struct source_frame *frames;
    uint32_t frame_count;
};

struct function {
    struct call call;
    bool body_read;
    struct range_map inlined; /* to `calls` */
    struct call **calls;
};

/* All zeroes but for `unit` and `memory` is an empty index. */
struct function_index {
    struct unit *unit;
    struct arena *memory;
    ARRAY(struct function *) functions;
    bool outer_read, nested_read;
    /* To `functions`. Most are outer; finding those in classes and functions costs far more. */
    struct range_map outer, nested;
};

void function_index_free(struct function_index *index);

/* The innermost call at `address`, or NULL. It lives in the index's arena. */
struct call *function_index_call_at(struct function_index *index, uint64_t address);
