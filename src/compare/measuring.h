/* The first step of a comparison: what each function cost on each side, and the margins. */
#pragma once

#include "compare/changes.h"

/* Needs the comparison's runs, tree and options. Sets all but moves and functions' findings. */
void measure_runs(struct comparison *comparison);
