/*
 * Finds cost that only changed its name. Where inlined calls are not known, a callee that the
 * compiler now inlines vanishes, and its caller's self cost grows by as much; the reverse, a
 * renamed function and a file that lost its symbols all look alike: calls that only one side has.
 */
#pragma once

#include "compare/comparison.h"

/* After measure_functions(): sets `moved` and `partner`, and adds to `revealed`. */
void moves_find(struct comparison *comparison);
