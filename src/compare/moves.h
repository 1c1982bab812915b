/*
 * Finds cost that only changed its name. A renamed function, and one that is inlined on one side,
 * are both guests: calls that only one side has. A guest's host is its nearest caller that is no
 * guest. Cost can move between a host's self cost and its guests, as far as one loses what another
 * gains. docs/ci.md has an example.
 */
#pragma once

#include "compare/changes.h"

/* After measure_runs(): sets `moved`, `partner` and `lost_names`, and adds to `revealed`. */
void moves_find(struct comparison *comparison);
