#include "compare/comparison.h"

#include "compare/interruptions.h"
#include "compare/measuring.h"
#include "compare/moves.h"

#include <math.h>

/* A profile with more than this in interruptions is about them, and is judged whole. */
#define MOST_INTERRUPTED 0.5

const char *measure_name(enum measure measure)
{
    return measure == MEASURE_SELF ? "self" : "inclusive";
}

const char *finding_name(enum finding finding)
{
    static const char *const names[] = {
        [FINDING_SMALL] = "small",         [FINDING_NOISE] = "noise",
        [FINDING_MOVED] = "moved",         [FINDING_CUT] = "cut-stacks",
        [FINDING_DISPLACED] = "displaced", [FINDING_MACHINE] = "interrupts",
        [FINDING_REAL] = "real",
    };
    return names[finding];
}

/* Shares are quotients, so a change of exactly the minimum can fall short by a rounding error. */
static bool is_large(const struct comparison *comparison, double size)
{
    return size > NODE_WEIGHT_UNIT && size + NODE_WEIGHT_UNIT >= comparison->min_change;
}

static bool stands_out(const struct comparison *comparison, double size, double margin)
{
    return is_large(comparison, size) && size > margin;
}

static enum finding judge(const struct comparison *comparison,
                          const struct function_change *function, enum measure measure)
{
    const struct change *change = &function->by[measure];
    double size = fabs(change_size(change));
    if (!is_large(comparison, size))
        return FINDING_SMALL;

    /* Cost that changed hands brings along the noise that it had under its former name. */
    const struct change *partner = &comparison->functions[function->partner].by[MEASURE_SELF];
    double moved = fabs(change->moved);
    bool mostly_moved = moved > size / 2;
    double margin = mostly_moved ? fmax(change->margin, partner->margin) : change->margin;
    double revealed = measure == MEASURE_INCLUSIVE ? function->revealed : 0;
    double uncovered = fmax(change_size(change) > 0 ? revealed : -revealed, 0);
    if (stands_out(comparison, size - moved - uncovered, margin))
        return FINDING_REAL;
    if (size <= change->margin && !(mostly_moved && fabs(change_size(partner)) > partner->margin))
        return FINDING_NOISE;
    return moved >= uncovered ? FINDING_MOVED : FINDING_CUT;
}

/* When one function gets cheaper, the shares of all others rise, though they cost what they did. */
static void excuse_displaced(struct comparison *comparison)
{
    double rest_before = 1;
    double rest_now = 1;
    for (size_t name = 0; name < comparison->tree.names.count; name++) {
        const struct change *self = &comparison->functions[name].by[MEASURE_SELF];
        if (self->finding != FINDING_MOVED && -change_size(self) > self->margin / 2) {
            rest_before -= self->base;
            rest_now -= self->now;
        }
    }
    /* Both the totals and the shares of the rest must say so. */
    double scale = fmax(comparison->total.now, rest_before / rest_now);
    for (size_t name = 0; name < comparison->tree.names.count; name++) {
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            struct change *change = &comparison->functions[name].by[measure];
            double growth = change->now * scale - change->base;
            if (change->finding == FINDING_REAL && growth < change_size(change) / 2 &&
                change_size(change) > 0 && !stands_out(comparison, growth, change->margin * scale))
                change->finding = FINDING_DISPLACED;
        }
    }
}

static void judge_functions(struct comparison *comparison, const bool *left_out)
{
    measure_functions(comparison, left_out);
    moves_find(comparison);
    for (size_t name = 0; name < comparison->tree.names.count; name++) {
        struct function_change *function = &comparison->functions[name];
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            function->by[measure].finding = judge(comparison, function, measure);
    }
    if (!comparison->options.absolute && comparison->has_total)
        excuse_displaced(comparison);
}

/* Fills `weights`, by run. Returns whether the runs can be judged without the marked nodes. */
static bool weigh_interruptions(struct comparison *comparison, const bool *marks, uint64_t *weights)
{
    double shares[SIDE_COUNT] = {0};
    for (size_t i = 0; i <= comparison->baselines; i++) {
        const struct measured_run *run = &comparison->runs[i];
        const uint32_t *nodes = comparison->tree.sources.items[i].stack_nodes;
        ARRAY_FOREACH(stack, &run->profile->stacks)
            weights[i] += marks[*nodes++] ? stack_weight(stack, run->by_samples) : 0;
        if (weights[i] >= run->weight)
            return false;
        double share = (double)weights[i] / (double)run->weight;
        if (i < comparison->baselines)
            shares[SIDE_BASE] += share / (double)comparison->baselines;
        else
            shares[SIDE_NEW] = share;
    }
    if (shares[SIDE_BASE] > MOST_INTERRUPTED)
        return false;
    memcpy(comparison->interrupted_shares, shares, sizeof shares);
    return true;
}

/* `shown` counts every sample; `judged` is the same change without interruptions. */
static void take_finding(const struct comparison *comparison, struct change *shown,
                         const struct change *judged)
{
    double size = fabs(change_size(shown));
    shown->moved = judged->moved;
    if (!is_large(comparison, size)) {
        shown->finding = FINDING_SMALL;
    } else if (judged->finding > FINDING_NOISE && change_size(shown) * change_size(judged) > 0) {
        shown->finding = judged->finding;
        shown->margin = judged->margin;
    } else {
        shown->finding = size > shown->margin ? FINDING_MACHINE : FINDING_NOISE;
    }
}

/* The amounts become those that any other tool would show; the findings stay. */
static void restore_interruptions(struct comparison *comparison)
{
    struct function_change *judged = comparison->functions;
    struct noise_model noise = comparison->noise;
    measure_functions(comparison, NULL);
    comparison->noise = noise;
    for (size_t name = 0; name < comparison->tree.names.count; name++) {
        struct function_change *function = &comparison->functions[name];
        function->partner = judged[name].partner;
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            take_finding(comparison, &function->by[measure], &judged[name].by[measure]);
    }
    free(judged);
}

static void judge_without(struct comparison *comparison, const bool *marks, const uint64_t *weights)
{
    struct change total = comparison->total;
    comparison->total = measure_total(comparison, weights);
    if (total.finding == FINDING_REAL && comparison->total.finding != FINDING_REAL)
        total.finding = FINDING_MACHINE;
    judge_functions(comparison, marks);
    restore_interruptions(comparison);
    comparison->total = total;
}

void comparison_make(struct comparison *comparison, const struct measured_run *runs,
                     size_t baselines, struct comparison_options options)
{
    *comparison = (struct comparison){.options = options, .runs = runs, .baselines = baselines};
    ARRAY(const struct profile *) profiles = {0};
    for (size_t i = 0; i <= baselines; i++)
        array_push(&profiles, runs[i].profile);
    call_tree_build(&comparison->tree, profiles.items, profiles.count);
    array_free(&profiles);
    measure_runs(comparison);

    bool *interruptions = interruptions_find(&comparison->tree);
    uint64_t *weights = allocate(baselines + 1, sizeof *weights);
    if (interruptions && weigh_interruptions(comparison, interruptions, weights))
        judge_without(comparison, interruptions, weights);
    else
        judge_functions(comparison, NULL);
    free(weights);
    free(interruptions);
}

void comparison_free(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        free(comparison->self_weights[side]);
    free(comparison->functions);
    call_tree_free(&comparison->tree);
}
