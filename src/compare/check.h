/* Judges runs by rules. Results own their strings, so they outlive the profiles. */
#pragma once

#include "compare/diff.h"
#include "compare/rules.h"

enum {
    /* Below this, shares say so little that rules on them are inconclusive. */
    DEFAULT_MIN_SAMPLES = 100,
};

/* From best to worst. */
enum verdict_status {
    VERDICT_PASS,
    VERDICT_WARNING,      /* passes, but somebody should look */
    VERDICT_INCONCLUSIVE, /* fails, since the input cannot show that the rule holds */
    VERDICT_FAIL,
    VERDICT_ERROR, /* the input could not be read whole, or not be compared */
};

struct verdict {
    const char *rule;    /* "max-share"; "input" for what concerns no one rule */
    const char *pattern; /* of a budget; otherwise NULL */
    enum verdict_status status;
    const char *evidence;
    /* In the rule's unit; NAN where there is none. The value lies from `lower` to `upper`. */
    double limit, value, lower, upper;
    bool lists_regressions; /* the result's diff has the functions to blame */
};

struct check_result {
    const char *path;
    ARRAY(struct verdict) verdicts;
    struct diff diff; /* against the baselines; all zeroes without them */
    struct arena strings;
};

void check_result_init(struct check_result *result, const char *path);
void check_result_free(struct check_result *result);
void check_result_add_error(struct check_result *result, const char *message);
enum verdict_status check_result_status(const struct check_result *result);

/*
 * The first of the runs are the rules' baselines, which the draft holds. The others are runs of one
 * build, and are judged together. Returns false if the runs cannot be compared; the result then
 * holds an error as well.
 */
bool check_runs(struct check_result *result, const struct rules *rules,
                const struct tree_draft *baselines, const struct measured_run *runs,
                size_t run_count);

static inline bool verdict_passes(enum verdict_status status)
{
    return status <= VERDICT_WARNING;
}

const char *verdict_status_name(enum verdict_status status);
