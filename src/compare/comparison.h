/*
 * What changed between baselines and new runs, function by function, and whether each change is
 * real or has another explanation. Both `diff` and the regression rules are views of this.
 */
#pragma once

#include "compare/changes.h"

enum {
    DEFAULT_MIN_PERCENT = 1,
};

/*
 * The first `baselines` runs are the baselines. All must have weight, and outlive the result. It
 * takes over the draft, which holds the calls of any number of runs from the first on.
 */
void comparison_make(struct comparison *comparison, struct tree_draft draft,
                     const struct measured_run *runs, size_t baselines, size_t run_count,
                     struct comparison_options options);
void comparison_free(struct comparison *comparison);

const char *measure_name(enum measure measure);
const char *finding_name(enum finding finding);
const char *finding_meaning(enum finding finding);
