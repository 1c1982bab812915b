/*
 * Finds cost that only changed its name. Where inlined calls are not known, a callee that the
 * compiler now inlines vanishes, and its caller's self cost grows by as much; the reverse, a
 * renamed function and a file that lost its symbols all look alike: calls that only one side has.
 */
#pragma once

#include "compare/comparison.h"

/* Sets `moved` and `partner` of each function, whose `base` and `now` must be set. */
void moves_find(struct comparison *comparison);
