#include "compare/noise.h"

#include "compare/check.h"
#include "support/profiles.h"

#include <math.h>

enum {
    BASELINES = 5,
    SAMPLES = 10000,
    FUNCTIONS = 8,
};

Test(noise, quantiles_match_the_tables)
{
    cr_assert_float_eq(normal_quantile(0.025), 1.95996, 1e-4);
    cr_assert_float_eq(normal_quantile(1e-6), 4.75342, 1e-4);
    cr_assert_float_eq(student_quantile(0.025, 1), 12.7062, 1e-3);
    cr_assert_float_eq(student_quantile(0.001, 4), 7.1732, 1e-3);
    cr_assert_float_eq(student_quantile(0.005, 7), 3.4995, 1e-3);
    cr_assert_float_eq(student_quantile(0.001, 30), 3.3852, 1e-3);
}

static double uniform(uint64_t *seed)
{
    return ((double)(next_random(seed) >> 11) + 0.5) * 0x1p-53;
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

/* Function "f0" takes about `share`, and its cost varies by the factor e to the `noise`. */
static void simulate(struct profile *profile, uint64_t *seed, double share, double noise)
{
    double cost = share * exp(noise * normal(seed));
    uint64_t counts[FUNCTIONS] = {0};
    for (size_t i = 0; i < SAMPLES; i++) {
        bool in_first = uniform(seed) < cost / (cost + 1 - share);
        counts[in_first ? 0 : 1 + next_random(seed) % (FUNCTIONS - 1)]++;
    }
    profile_init(profile);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        char name[] = {'f', (char)('0' + i)};
        struct profile_frame frame = {.function = profile_add_string(profile, name, sizeof name)};
        struct profile_location location = {.frame_count = 1};
        location.module = profile_add_module(profile, (struct profile_module){0});
        uint32_t id = profile_add_location(profile, &location, &frame);
        struct profile_stack stack = {.samples = counts[i], .weight = counts[i]};
        stack.chain = profile_add_call(profile, 0, id);
        stack.thread = profile_add_thread(profile, (struct profile_thread){0});
        profile_add_stack(profile, stack);
    }
}

struct outcomes {
    unsigned alarms, blaming_first;
};

static struct outcomes try_out(unsigned trials, size_t baselines, double new_share, double noise)
{
    uint64_t seed = 1;
    struct outcomes outcomes = {0};
    struct comparison_options options = {DEFAULT_MIN_PERCENT, DEFAULT_NOISE_PERCENT, false};
    for (unsigned trial = 0; trial < trials; trial++) {
        struct profile profiles[BASELINES + 1];
        struct measured_run runs[BASELINES + 1];
        for (size_t i = 0; i <= baselines; i++) {
            simulate(&profiles[i], &seed, i < baselines ? 0.10 : new_share, noise);
            runs[i] = run_describe("run", &profiles[i], false);
        }
        struct comparison comparison;
        comparison_make(&comparison, (struct tree_draft){0}, runs, baselines, baselines + 1,
                        options);
        struct diff diff;
        diff_make_regressions(&diff, &comparison);
        if (diff.regressions.count) {
            outcomes.alarms++;
            outcomes.blaming_first += strcmp(diff.regressions.items->function, "f0") == 0;
        }
        diff_free(&diff);
        comparison_free(&comparison);
        for (size_t i = 0; i <= baselines; i++)
            profile_free(&profiles[i]);
    }
    return outcomes;
}

Test(noise, a_steady_program_raises_no_alarm)
{
    cr_assert_eq(try_out(200, BASELINES, 0.10, 0).alarms, 0);
}

Test(noise, a_function_that_varies_twofold_seldom_raises_one)
{
    cr_assert_leq(try_out(300, BASELINES, 0.10, 0.2).alarms, 3);
    cr_assert_leq(try_out(300, 1, 0.10, 0.2).alarms, 3);
}

Test(noise, three_points_in_a_steady_program_are_caught_and_named_first)
{
    cr_assert_geq(try_out(200, BASELINES, 0.13, 0).blaming_first, 190);
}

Test(noise, a_large_change_is_caught_despite_noise_or_a_single_baseline)
{
    cr_assert_geq(try_out(100, BASELINES, 0.45, 0.2).blaming_first, 85);
    cr_assert_eq(try_out(50, 1, 0.22, 0).blaming_first, 50);
}
