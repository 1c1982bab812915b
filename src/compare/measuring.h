/* The first step of a comparison: what each function cost in each run, and the margins. */
#pragma once

#include "compare/comparison.h"

/* Sets the comparison's totals, whole and minimum change. It needs only the runs and options. */
void measure_runs(struct comparison *comparison);

/* The change of the total, less the weights in `left_out`, which is by run and may be NULL. */
struct change measure_total(const struct comparison *comparison, const uint64_t *left_out);

/*
 * Gives the comparison new `functions`, `self_weights` and `noise`, with no findings yet. Stacks
 * that end in a node marked in `left_out`, which may be NULL, count for nothing.
 */
void measure_functions(struct comparison *comparison, const bool *left_out);
