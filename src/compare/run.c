#include "compare/run.h"

#include "base/numbers.h"
#include "compare/call_tree.h"
#include "profile/weights.h"

/* Sums in this fixed point do not depend on the order of their terms. */
#define ONE 0x1p60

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
        run.samples = run.weight / guess_period(profile->stacks.items, profile->stacks.count);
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
