#include "profile/weights.h"

#include "base/numbers.h"
#include "base/sorted.h"

enum {
    /* perf's clocks have no shorter period, and few stacks are sampled so many times. */
    SMALLEST_USUAL_PERIOD = 10000,
};

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

/* When in doubt this guesses high, since too large a period only widens the margins. */
uint64_t guess_period(const struct profile_stack *stacks, size_t count)
{
    ARRAY(uint64_t) weights = {0};
    uint64_t divisor = 0;
    for (size_t i = 0; i < count; i++) {
        if (stacks[i].weight)
            array_push(&weights, stacks[i].weight);
        divisor = greatest_common_divisor(stacks[i].weight, divisor);
    }
    array_sort(&weights, compare_keys);
    uint64_t lower_quartile = weights.count ? weights.items[weights.count / 4] : 0;
    array_free(&weights);
    if (divisor >= SMALLEST_USUAL_PERIOD)
        return divisor;
    return lower_quartile >= SMALLEST_USUAL_PERIOD ? lower_quartile : 1;
}

/* 0 if they weigh nothing. */
static unsigned kind_of(const struct profile_stack *stacks, size_t count)
{
    uint64_t weight = 0;
    uint64_t samples = 0;
    for (size_t i = 0; i < count; i++) {
        weight = add_saturating(weight, stacks[i].weight);
        samples = add_saturating(samples, stacks[i].samples);
    }
    if (!weight)
        return 0;
    uint64_t period = samples ? weight / samples : guess_period(stacks, count);
    return period < SMALLEST_USUAL_PERIOD ? WEIGHS_SAMPLES : WEIGHS_PERIODS;
}

bool weights_admit(struct profile *profile, const struct profile_stack *stacks, size_t count,
                   bool names_event, const char *path, struct error *error)
{
    /* Where both name their event, that decides. */
    if (names_event && profile->event && profile->weight_kinds)
        return true;
    unsigned kind = kind_of(stacks, count);
    if (kind && profile->weight_kinds & ~kind && !profile->wants_samples) {
        const char *own = kind == WEIGHS_SAMPLES ? "sample counts" : "periods";
        const char *others = kind == WEIGHS_SAMPLES ? "periods" : "sample counts";
        return fail(error,
                    "%s: its weights seem to be %s, which cannot be added to the %s of the inputs "
                    "before it; pass --weight samples if every folded file counts samples",
                    path, own, others);
    }
    profile->weight_kinds |= kind;
    return true;
}

void weights_settle(struct profile *profile)
{
    if (profile->weight_kinds != (WEIGHS_SAMPLES | WEIGHS_PERIODS))
        return;
    ARRAY_FOREACH(stack, &profile->stacks)
        stack->weight = stack->samples;
    profile->event = 0;
    profile->weight_is_nanoseconds = false;
}
