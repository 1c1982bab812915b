/*
 * What changed between baselines and a new run, function by function, and whether each change is
 * real or has another explanation. Both `diff` and the regression rules are views of this.
 */
#pragma once

#include "compare/call_tree.h"
#include "compare/noise.h"
#include "compare/run.h"

enum {
    DEFAULT_MIN_PERCENT = 1,
};

enum side {
    SIDE_BASE, /* the mean of the baselines */
    SIDE_NEW,
    SIDE_COUNT,
};

enum measure {
    MEASURE_SELF,
    MEASURE_INCLUSIVE,
    MEASURE_COUNT,
};

enum finding {
    FINDING_SMALL,     /* below the minimum size */
    FINDING_NOISE,     /* within the margin */
    FINDING_MOVED,     /* cost changed hands through inlining or renaming */
    FINDING_CUT,       /* more or fewer cut stacks hide the function */
    FINDING_DISPLACED, /* its share rose only because other functions got cheaper */
    FINDING_MACHINE,   /* it comes from interrupts and page faults */
    FINDING_REAL,
};

/* Amounts are fractions of the comparison's whole. */
struct change {
    double base, now;
    double margin; /* the confidence interval is now - base, give or take this */
    double moved;  /* the part of now - base that only changed hands */
    enum finding finding;
};

struct function_change {
    struct change by[MEASURE_COUNT];
    double revealed;  /* how much less of the whole is in cut stacks that may hide it */
    uint32_t partner; /* the name that most of the moved cost came from or went to; 0 for none */
};

struct comparison_options {
    double min_percent;   /* the least change that matters, in percent of the baselines' total */
    double noise_percent; /* see noise_model.assumed_noise */
    bool absolute;        /* compare costs rather than shares */
};

/* Weights of nodes are whole numbers of this part of the whole, so that their sums are exact. */
#define NODE_WEIGHT_UNIT 0x1p-40

struct comparison {
    struct comparison_options options;
    const struct measured_run *runs; /* the baselines, then the new one */
    size_t baselines;
    struct call_tree tree;              /* its sources are the runs */
    uint64_t *self_weights[SIDE_COUNT]; /* by node */
    struct function_change *functions;  /* by name; all zeroes for names that are no function's */
    double whole;                       /* if absolute, the weight that an amount of 1 stands for */
    double min_change;                  /* as an amount */
    struct noise_model noise;

    struct change total; /* as a fraction of the baselines' total */
    bool has_total;      /* false if the runs weigh in different units */
    double cut_shares[SIDE_COUNT];
    double interrupted_shares[SIDE_COUNT]; /* what the findings leave out */
};

/* Every run must have weight, and they must outlive the comparison. */
void comparison_make(struct comparison *comparison, const struct measured_run *runs,
                     size_t baselines, struct comparison_options options);
void comparison_free(struct comparison *comparison);

static inline double change_size(const struct change *change)
{
    return change->now - change->base;
}

/* How much a node's self weight grew, in units of NODE_WEIGHT_UNIT. */
static inline int64_t node_growth(const struct comparison *comparison, size_t node)
{
    return (int64_t)(comparison->self_weights[SIDE_NEW][node] -
                     comparison->self_weights[SIDE_BASE][node]);
}

const char *measure_name(enum measure measure);
const char *finding_name(enum finding finding);
