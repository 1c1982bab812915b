#include "compare/run.h"

#include "base/numbers.h"
#include "profile/call_tree.h"
#include "profile/waiting.h"
#include "profile/weights.h"

#include <math.h>

/* Sums in this fixed point do not depend on the order of their terms. */
#define ONE 0x1p60

enum {
    USUAL_PERIOD = 1000000, /* nanoseconds */
};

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

/*
 * A wait is timed, not sampled, so a long one is no less sure than many short ones. A run with
 * waits counts as if its clock had been sampled throughout. Returns 0 for any other run.
 */
static double samples_with_waits(const struct measured_run *run)
{
    const struct profile *profile = run->profile;
    ARRAY(struct profile_stack) running = {0};
    struct profile_stack sum = {0};
    ARRAY_FOREACH(stack, &profile->stacks) {
        const struct profile_location *leaf =
            stack->chain ? profile_location(profile, chain_leaf(profile, stack->chain)) : NULL;
        if (leaf && is_time_label(profile_string(profile, leaf->frames->function)))
            continue;
        array_push(&running, *stack);
        sum.samples = add_saturating(sum.samples, stack->samples);
        sum.weight = add_saturating(sum.weight, stack->weight);
    }
    uint64_t period = USUAL_PERIOD;
    if (running.count < profile->stacks.count && sum.weight)
        period = profile->has_sample_counts ? sum.weight / MAX(sum.samples, (uint64_t)1)
                                            : guess_period(running.items, running.count);
    bool has_waits = running.count < profile->stacks.count && !run->by_samples;
    array_free(&running);
    return has_waits ? (double)run->weight / (double)MAX(period, (uint64_t)1) : 0;
}

/* These return the location that makes the stack part of a blind spot, or NULL. */
typedef const struct profile_location *blind_test(const struct profile *,
                                                  const struct profile_stack *);

static const struct profile_location *unnamed_leaf(const struct profile *profile,
                                                   const struct profile_stack *stack)
{
    const struct profile_location *leaf =
        profile_location(profile, chain_leaf(profile, stack->chain));
    return leaf->flags & LOCATION_UNNAMED ? leaf : NULL;
}

static const struct profile_location *fileless_end(const struct profile *profile,
                                                   const struct profile_stack *stack)
{
    if (stack->outcome != OUTCOME_MISSING_FILE && stack->outcome != OUTCOME_FILE_MISMATCH)
        return NULL;
    uint32_t chain = stack->chain;
    while (chain_callers(profile, chain))
        chain = chain_callers(profile, chain);
    return profile_location(profile, chain_leaf(profile, chain));
}

static struct blind_spot find_blind_spot(const struct measured_run *run, blind_test *test)
{
    const struct profile *profile = run->profile;
    uint64_t *by_file = allocate(interner_count(&profile->strings), sizeof *by_file);
    struct blind_spot spot = {.file = ""};
    uint64_t most = 0;
    ARRAY_FOREACH(stack, &profile->stacks) {
        const struct profile_location *location = stack->chain ? test(profile, stack) : NULL;
        if (!location)
            continue;
        string_id id =
            profile_module(profile, location->module)->path ?: location->frames->function;
        const char *file = profile_string(profile, id);
        spot.weight = add_saturating(spot.weight, stack_weight(stack, run->by_samples));
        by_file[id] += stack_weight(stack, run->by_samples);
        if (by_file[id] > most || (by_file[id] == most && strcmp(file, spot.file) < 0)) {
            most = by_file[id];
            spot.file = file;
        }
    }
    free(by_file);
    return spot;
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
    }
    run.unnamed = find_blind_spot(&run, unnamed_leaf);
    run.fileless = find_blind_spot(&run, fileless_end);
    if (!profile->has_sample_counts) {
        run.samples = run.weight / guess_period(profile->stacks.items, profile->stacks.count);
        run.effective_samples = (double)run.samples;
    } else if (run.weight) {
        run.effective_samples = effective_samples(&run);
    }
    run.effective_samples = fmax(run.effective_samples, samples_with_waits(&run));
    return run;
}

void run_drop_calls(struct measured_run *run, struct profile *profile)
{
    struct profile whole = *profile;
    profile_init(profile);
    profile->event = intern_string(&profile->strings, profile_string(&whole, whole.event));
    profile->weight_is_nanoseconds = whole.weight_is_nanoseconds;
    profile->has_sample_counts = whole.has_sample_counts;
    profile->stacks = whole.stacks;
    whole.stacks.items = NULL;
    run->unnamed.file = interner_keep_string(&profile->strings, run->unnamed.file);
    run->fileless.file = interner_keep_string(&profile->strings, run->fileless.file);
    profile_free(&whole);
}

bool run_is_comparable(const struct measured_run *runs, size_t index, struct error *error)
{
    const char *event = profile_string(runs[index].profile, runs[index].profile->event);
    for (size_t i = index; *event && i-- > 0;) {
        const char *earlier = profile_string(runs[i].profile, runs[i].profile->event);
        if (*earlier)
            return events_are_alike(earlier, event) ||
                   fail(error, "%s measures %s but %s measures %s; record both with the same event",
                        runs[i].path, earlier, runs[index].path, event);
    }
    return true;
}
