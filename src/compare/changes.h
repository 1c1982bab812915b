/* What the steps of a comparison share: measuring.c fills it in, then moves.c and comparison.c. */
#pragma once

#include "compare/noise.h"
#include "compare/run.h"
#include "profile/call_tree.h"

#include <math.h>

enum measure {
    MEASURE_SELF,
    MEASURE_INCLUSIVE,
    MEASURE_COUNT,
};

enum finding {
    FINDING_NOISE,      /* within the margin */
    FINDING_SMALL,      /* beyond it, but below the minimum size */
    FINDING_MOVED,      /* cost changed hands through inlining or renaming */
    FINDING_CUT,        /* more or fewer cut stacks hide the function */
    FINDING_DISPLACED,  /* its share rose only because other functions got cheaper */
    FINDING_INTERRUPTS, /* it comes from work that the machine causes: see interruptions.h */
    FINDING_REAL,
};

/* Amounts are fractions of the comparison's whole. */
struct change {
    double base, now;
    double margin; /* the confidence interval is now - base, give or take this */
    enum finding finding;
};

/* Amounts are signed as now - base is. */
struct function_change {
    struct change by[MEASURE_COUNT];
    double own[MEASURE_COUNT];   /* the change if interrupts are left out */
    double moved[MEASURE_COUNT]; /* the part that only changed hands */
    double revealed;             /* how much less of the whole is in cut stacks that may hide it */
    double lost_names;           /* of a placeholder: code that has names on the other side */
    uint32_t partner;            /* the name that most of the moved cost came from or went to */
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
    const struct measured_run *runs; /* the baselines, then the new ones */
    size_t baselines, run_count;
    struct call_tree tree;              /* its sources are the runs */
    uint64_t *self_weights[SIDE_COUNT]; /* by node */
    struct function_change *functions;  /* by name; all zeroes for names that are no function's */
    double whole;                       /* if absolute, the weight that an amount of 1 stands for */
    double min_change;                  /* as an amount */
    struct noise_model noise;

    struct change total; /* as a fraction of the baselines' total */
    bool has_total;      /* false if the runs weigh in different units */
    double cut_percent[SIDE_COUNT];
    /* The function that may have grown most, for all that the runs show, and by how much. */
    uint32_t most_doubtful;
    enum measure doubtful_measure;
    double possible_growth;
};

static inline enum side side_of_run(const struct comparison *comparison, size_t run)
{
    return run < comparison->baselines ? SIDE_BASE : SIDE_NEW;
}

static inline double change_size(const struct change *change)
{
    return change->now - change->base;
}

/* Shares are quotients, so a change of exactly the minimum can fall short by a rounding error. */
static inline bool is_large(const struct comparison *comparison, double size)
{
    return size > NODE_WEIGHT_UNIT && size + NODE_WEIGHT_UNIT >= comparison->min_change;
}

static inline bool really_grew(const struct change *change)
{
    return change->finding == FINDING_REAL && change_size(change) > 0;
}

/*
 * How strongly a change points at its function, leaving out what moved; negative for a fall. This
 * angle weighs a change against the share, so that 0 to 5% is more than a caller's 50 to 55%.
 */
static inline double sharpness(const struct function_change *function, enum measure measure)
{
    double base = fmax(function->by[measure].base + function->moved[measure], 0);
    return asin(sqrt(fmin(function->by[measure].now, 1))) - asin(sqrt(fmin(base, 1)));
}

/* How much a node's self weight grew, in units of NODE_WEIGHT_UNIT. */
static inline int64_t node_growth(const struct comparison *comparison, size_t node)
{
    return (int64_t)(comparison->self_weights[SIDE_NEW][node] -
                     comparison->self_weights[SIDE_BASE][node]);
}
