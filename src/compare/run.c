#include "compare/run.h"

#include "base/numbers.h"
#include "compare/call_tree.h"

enum {
    /* perf's clocks have no shorter period, and few stacks are sampled so many times. */
    SMALLEST_USUAL_PERIOD = 10000,
};

/* Sums in this fixed point do not depend on the order of their terms. */
#define ONE 0x1p60

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

static int order_weights(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* What one sample weighs. Too high a guess only widens the margins, so doubt rounds up. */
static uint64_t infer_period(const struct profile *profile)
{
    ARRAY(uint64_t) weights = {0};
    uint64_t divisor = 0;
    ARRAY_FOREACH(stack, &profile->stacks) {
        array_push(&weights, stack->weight);
        divisor = greatest_common_divisor(stack->weight, divisor);
    }
    array_sort(&weights, order_weights);
    uint64_t lower_quartile = weights.count ? weights.items[weights.count / 4] : 0;
    array_free(&weights);
    if (divisor >= SMALLEST_USUAL_PERIOD)
        return divisor;
    return lower_quartile >= SMALLEST_USUAL_PERIOD ? lower_quartile : 1;
}

/* Kish's formula, with each stack's mean period standing for those of its samples. */
static double effective_samples(const struct measured_run *run)
{
    uint64_t squares = 0;
    ARRAY_FOREACH(stack, &run->profile->stacks) {
        double share = (double)stack_weight(stack, run->by_samples) / (double)run->weight;
        squares = add_saturating(
            squares, (uint64_t)(ONE * share * share / (double)MAX(stack->samples, (uint64_t)1)));
    }
    return ONE / (double)MAX(squares, (uint64_t)1);
}

static bool has_unnamed_leaf(const struct profile *profile, const struct profile_stack *stack)
{
    return stack->chain &&
           profile_location(profile, chain_leaf(profile, stack->chain))->flags & LOCATION_UNNAMED;
}

struct measured_run run_describe(const char *path, const struct profile *profile, bool by_samples)
{
    struct measured_run run = {.path = path, .profile = profile, .by_samples = by_samples};
    ARRAY_FOREACH(stack, &profile->stacks) {
        uint64_t weight = stack_weight(stack, by_samples);
        run.weight = add_saturating(run.weight, weight);
        run.samples = add_saturating(run.samples, stack->samples);
        run.outcomes[stack->outcome] = add_saturating(
            run.outcomes[stack->outcome], profile->has_sample_counts ? stack->samples : weight);
        if (outcome_is_truncation(stack->outcome))
            run.cut_weight = add_saturating(run.cut_weight, weight);
        if (has_unnamed_leaf(profile, stack))
            run.unnamed_weight = add_saturating(run.unnamed_weight, weight);
    }
    if (!profile->has_sample_counts) {
        run.samples = run.weight / infer_period(profile);
        run.effective_samples = (double)run.samples;
    } else if (run.weight) {
        run.effective_samples = effective_samples(&run);
    }
    return run;
}

bool runs_are_comparable(const struct measured_run *a, const struct measured_run *b,
                         struct error *error)
{
    const char *a_event = profile_string(a->profile, a->profile->event);
    const char *b_event = profile_string(b->profile, b->profile->event);
    if (*a_event && *b_event && !events_are_alike(a_event, b_event))
        return fail(error, "%s measures %s but %s measures %s; record both with the same event",
                    a->path, a_event, b->path, b_event);
    return true;
}
