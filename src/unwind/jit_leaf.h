/*
 * JIT code whose bytes are not to be had is left by its frame pointer. That would skip a caller if
 * the sample fell before the function had set the pointer, or after it had restored it.
 */
#pragma once

#include "unwind/walk_state.h"

/*
 * Looks at the top of the stack and, if the walk's first frame is not built, changes its rule.
 * False, with the outcome set, if that cannot be told.
 */
bool prepare_jit_leaf(struct walk *walk);
