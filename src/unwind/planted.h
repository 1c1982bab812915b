/*
 * A fiber's first function was never called. Whoever made its stack planted a return address there,
 * which follows no call and has nothing beyond it.
 */
#pragma once

#include "unwind/walk_state.h"

/*
 * Whether `pc`, which the last frame's rule gave and which follows no call, is such an address. If
 * so, and it is not null, this adds its frame.
 */
bool end_at_planted_return(struct walk *walk, uint64_t pc);
