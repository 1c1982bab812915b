/* `comm;root;...;leaf BASE NEW`, from which flamegraph.pl draws a differential flame graph. */
#pragma once

#include "compare/comparison.h"

#include <stdio.h>

/* BASE is the baselines' mean weight; with `normalize`, each is first scaled to the new total. */
void difffolded_write(const struct comparison *comparison, bool normalize, FILE *out);
