/* One self-contained page with a flame graph. Its markup, style and scripts are in page/. */
#pragma once

#include "compare/diff.h"
#include "stats/summary.h"

#include <stdio.h>

/* The run's path is the title. Saved profiles have no summaries, and so no advice. */
void html_write(const struct measured_run *run, const struct summary *summaries,
                size_t summary_count, FILE *out);

/* `diff` must have been made from `comparison`. */
void html_write_diff(const struct comparison *comparison, const struct diff *diff,
                     const struct summary *summaries, size_t summary_count, FILE *out);
