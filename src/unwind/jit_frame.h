enum {
    /* In bytes. V8's baseline code begins with a call that builds its frame. */
    LONGEST_WAY_TO_FRAME_CALL = 24,
};

/*
 * JIT code that cannot be read can only be left by the frame pointer. If the function has no frame
 * record of its own, that pointer leads to an outer function's, and callers would be skipped.
 * docs/unwinding.md lists the evidence that a record is the function's own.
 */
#pragma once

#include "unwind/walk_state.h"

/*
 * For the walk's last frame, whose rule is presumed. Returns false, with the outcome set, unless
 * the evidence allows a step. In a function that has only just been entered, it changes the rule.
 */
bool confirm_presumed_rule(struct walk *walk);
