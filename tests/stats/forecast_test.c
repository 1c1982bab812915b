/* The forecast for other dump sizes, and the advice that follows from it. */
#include "stats/advice.h"
#include "stats/depth.h"
#include "support/support.h"

#include "base/numbers.h"

enum {
    DUMP = 8192,
    BASE = 0x7000000,
    HEADROOM = 4096,
};

static struct depth_evidence evidence;
static struct summary summary = {.arguments = "'my run.data'"};

static void finish(void)
{
    depth_evidence_free(&evidence);
    summary_free(&summary);
}

TestSuite(forecast, .fini = finish);

struct samples {
    unsigned count;
    uint64_t depth;
    uint32_t thread;
    uint64_t distance; /* of its stack's base below the usual one */
    bool has_mapping;
    bool in_one_frame; /* from sp to the base */
};

static void observe(struct samples samples)
{
    static const struct arch arch;
    uint64_t sp = BASE - samples.distance - samples.depth;
    enum outcome outcome = samples.depth <= DUMP ? OUTCOME_COMPLETE : OUTCOME_STACK_LIMIT;
    struct unwound_sample sample = {
        .arch = &arch,
        .stack_capacity = DUMP,
        .life = samples.thread,
        .stack.end = samples.has_mapping ? BASE + HEADROOM : 0,
        .walk = {outcome, .window_start = sp, .window_end = sp + DUMP,
                 .needed_end = samples.in_one_frame ? BASE : sp + MIN(samples.depth, DUMP + 8)},
    };
    for (unsigned i = 0; i < samples.count; i++)
        depth_observe(&evidence, &sample);
    summary.counts.outcomes[outcome] += samples.count;
    summary.counts.samples += samples.count;
}

static struct forecast conclude(void)
{
    summary.forecast = depth_forecast(&evidence, unwindable_count(summary.counts.outcomes),
                                      evidence.dumps * (DUMP + 400), UINT32_MAX);
    advise(&summary, &(struct recording_info){0});
    return summary.forecast;
}

static int share_at(size_t size_index)
{
    return (int)summary.forecast.points[size_index].complete_percent;
}

Test(forecast, cut_stacks_reach_down_to_the_base_that_complete_ones_show)
{
    observe((struct samples){.count = 200, .depth = 12000});
    observe((struct samples){.count = 500, .depth = 3000});
    observe((struct samples){.count = 200, .depth = 6000});
    observe((struct samples){.count = 100, .depth = 20000});
    struct forecast forecast = conclude();
    cr_assert(share_at(0) == 50 && share_at(1) == 70 && share_at(2) == 90 && share_at(3) == 100);
    cr_assert_eq(forecast.points[2].file_size, 1000 * (16384 + 400));
    cr_assert(forecast.recommended.stack_size >= 20000 && forecast.recommended.stack_size <= 24576);
    cr_assert_eq(forecast.recommended.stack_size % 8, 0);
    cr_assert(forecast.samples_won == 300 && !forecast.too_deep && !forecast.is_lower_bound);
    cr_assert_eq(summary.advice.count, 3);
    assert_contains(summary.advice.items[0].text, "call chains: expect 100.0% complete.");
    cr_assert_str_eq(summary.advice.items[0].command, "perf-unwind record -- COMMAND");
    assert_contains(summary.advice.items[1].text, "larger stack dump: expect 100.0% complete");
    cr_assert_str_eq(summary.advice.items[2].command, "perf-unwind --stitch 'my run.data'");
}

Test(forecast, promises_no_stack_that_an_untouched_page_could_cut)
{
    observe((struct samples){.count = 30, .depth = 500});
    observe((struct samples){.count = 10, .depth = 20000});
    observe((struct samples){.count = 60, .depth = 32000, .in_one_frame = true});
    array_push(&summary.large_frames, (struct large_frame){"kernel", "app", .frame_size = 32000});
    conclude();
    assert_contains(summary.advice.items[0].text, "expect from 40.0% to 100.0% complete");
    assert_contains(summary.advice.items[0].text, "One frame of kernel takes 32000 bytes");
}

Test(forecast, a_thread_that_is_always_cut_is_measured_from_its_mapping)
{
    observe((struct samples){50, 1000, .thread = 1, .has_mapping = true});
    observe((struct samples){50, 16000, .thread = 2, .has_mapping = true});
    struct forecast forecast = conclude();
    cr_assert(share_at(1) == 50 && share_at(2) == 100 && !forecast.is_lower_bound);
    cr_assert_eq(forecast.stitchable, 0);
    cr_assert_eq(summary.advice.count, 2, "there is nothing to stitch from");
}

Test(forecast, without_a_base_or_a_mapping_the_size_is_a_lower_bound)
{
    observe((struct samples){.count = 100, .depth = 40000});
    struct forecast forecast = conclude();
    cr_assert(forecast.is_lower_bound);
    cr_assert_geq(forecast.recommended.stack_size, 2 * DUMP);
    assert_contains(summary.advice.items[0].text, "expect at most");
    assert_contains(summary.advice.items[1].text, "only a lower bound");
}

Test(forecast, one_goroutine_is_not_measured_from_the_base_of_another)
{
    observe((struct samples){.count = 40, .depth = 1000});
    observe((struct samples){.count = 40, .depth = 1000, .distance = 1 << 20});
    observe((struct samples){.count = 20, .depth = 9000, .distance = 1 << 19});
    struct forecast forecast = conclude();
    cr_assert(forecast.is_lower_bound && !forecast.too_deep);
    cr_assert_geq(forecast.recommended.stack_size, 2 * DUMP);
}

Test(forecast, says_when_a_smaller_dump_would_do_despite_a_rare_deep_stack)
{
    observe((struct samples){.count = 5000, .depth = 1500});
    observe((struct samples){.count = 1, .depth = 8000});
    cr_assert_eq(conclude().recommended.stack_size, 2048);
    assert_contains(summary.advice.items[0].text, "A smaller stack dump would do: expect 99.9%");
    cr_assert_str_eq(summary.advice.items[0].command,
                     "perf record --call-graph dwarf,2048 -- COMMAND");
}

Test(forecast, says_when_no_size_can_help_and_names_the_frame)
{
    observe((struct samples){.count = 10, .depth = 500});
    observe((struct samples){.count = 90, .depth = 100500});
    array_push(&summary.large_frames, (struct large_frame){"huge", "app", .frame_size = 100000});
    struct forecast forecast = conclude();
    cr_assert(forecast.too_deep == 90 && share_at(4) == 10 &&
              forecast.recommended.stack_size == DUMP);
    assert_contains(summary.advice.items[0].text, "No dump size can hold the 90 stacks");
    assert_contains(summary.advice.items[0].text, "One frame of huge takes 100000 bytes");
}

Test(forecast, missing_files_call_for_no_other_size_and_stacks_rank_above_names)
{
    observe((struct samples){.count = 10, .depth = 500});
    summary.counts.outcomes[OUTCOME_MISSING_FILE] = 20;
    array_push(&summary.files,
               (struct troubled_file){"/unnamed", .state = IMAGE_MISSING, .unnamed_samples = 30});
    array_push(&summary.files, (struct troubled_file){"/gone (deleted)", .state = IMAGE_MISSING,
                                                      .cut[OUTCOME_MISSING_FILE] = 20});
    cr_assert_eq(conclude().recommended.stack_size, DUMP);
    cr_assert_eq(summary.advice.count, 2);
    assert_contains(summary.advice.items[0].text, "at DIR/gone, or");
    cr_assert(summary.advice.items[0].gain == GAIN_STACKS &&
              summary.advice.items[1].gain == GAIN_NAMES);
}
