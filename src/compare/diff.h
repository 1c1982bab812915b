/*
 * A comparison boiled down for people: the largest changes with their call paths, and what to know
 * when reading them. It owns its strings, so it outlives the comparison and the profiles.
 */
#pragma once

#include "compare/comparison.h"

struct diff_path {
    double carries; /* a fraction of the change */
    bool reaches_root;
    size_t length;
    const char *functions[]; /* outermost first, ending in the row's */
};

/* Amounts are in the diff's unit. */
struct diff_row {
    const char *function;
    const char *partner; /* with whom cost changed hands, if the finding is FINDING_MOVED */
    const struct diff_path *path; /* NULL for a small change, unless it is a regression */
    struct change change;
    enum measure measure;
    bool is_hot_spot; /* of the regression in the row before */
};

struct diff_rows {
    struct diff_row *items;
    size_t count, capacity;
    size_t omitted; /* beyond the limit */
};

enum diff_unit {
    UNIT_PERCENT,
    UNIT_NANOSECONDS,
    UNIT_SAMPLES,
    UNIT_EVENTS,
};

struct diff_input {
    const char *path;
    uint64_t samples, weight;
    bool samples_are_inferred;
    double cut_percent;
    bool may_hide_cuts; /* nothing shows whether some of its stacks are whole */
};

struct diff {
    ARRAY(struct diff_input) inputs; /* the baselines, then the new run */
    enum diff_unit unit, weight_unit;
    struct change total; /* in percent of the baselines' total */
    bool has_total;

    /* Growth, then shrinkage; in each, real changes come first and then the largest. */
    struct diff_rows ranked[MEASURE_COUNT];
    struct diff_rows added, vanished;
    /* Only for a check: the calls that carry real growth, the likeliest cause first. */
    struct diff_rows regressions;
    ARRAY(const char *) notes;
    const char *lost_evidence; /* the note on a side that lost names or stacks to a file, or NULL */
    struct arena strings;
};

/* Each list holds at most `limit` rows in each direction; SIZE_MAX lists every change. */
void diff_make(struct diff *diff, const struct comparison *comparison, size_t limit);
/* The same without any list of changes but that of the regressions. */
void diff_make_regressions(struct diff *diff, const struct comparison *comparison);
void diff_free(struct diff *diff);
