/*
 * Finds cost that only moved to another name. A call that only one side has, because a function was
 * renamed or was inlined on the other side, is a "guest". Its "host" is its nearest caller that
 * both sides have. A gain counts as moved only as far as the host's self cost, or another guest of
 * the same host, lost that much. docs/ci.md has an example.
 */
#pragma once

#include "compare/changes.h"

/* After measure_runs(): sets `moved`, `partner` and `lost_names`. */
void moves_find(struct comparison *comparison);
