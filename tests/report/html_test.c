/* Writes the reports that need more than folded stacks, and has page_test.mjs use them all. */
#include "report/html.h"

#include "support/fixtures.h"
#include "support/profiles.h"

static void write_report(const char *name, const struct measured_run *run,
                         const struct summary *summary)
{
    FILE *file = fopen(scratch_path(name), "w");
    cr_assert(file);
    html_write(run, summary, summary ? 1 : 0, file);
    fclose(file);
}

static uint32_t add_call(struct profile *profile, uint32_t callers, const char *library,
                         const char *function, const char *file, uint32_t line)
{
    struct profile_module module = {.path = profile_add_c_string(profile, library)};
    struct profile_location location = {.module = profile_add_module(profile, module),
                                        .frame_count = 1};
    struct profile_frame frame = {profile_add_c_string(profile, function),
                                  profile_add_c_string(profile, file), line};
    return profile_add_call(profile, callers, profile_add_location(profile, &location, &frame));
}

static void add_stacks_with_lines(struct profile *profile)
{
    static const struct {
        const char *library, *function, *file;
        uint32_t line, weight;
    } leaves[] = {
        {"/app", "lex", "lex.c", 7, 30},
        {"/app", "lex", "lex.c", 20, 35},
        {"/liblex.so", "lex", "lex.c", 20, 25},
        {"/app", "peek;next", "<lex>.h", 3, 10},
    };
    uint32_t thread = profile_add_thread(
        profile, (struct profile_thread){.comm = profile_add_c_string(profile, "app")});
    uint32_t caller = add_call(profile, 0, "/app", "main", "main.c", 1);
    for (size_t i = 0; i < COUNT_OF(leaves); i++) {
        uint32_t chain = add_call(profile, caller, leaves[i].library, leaves[i].function,
                                  leaves[i].file, leaves[i].line);
        profile_add_stack(profile,
                          (struct profile_stack){chain, thread, .weight = leaves[i].weight});
    }
}

static void write_report_with_advice(const struct measured_run *run)
{
    struct summary summary = {.path = "perf.data", .forecast.recorded_size = 8192};
    summary.forecast.recommended.stack_size = 20480;
    for (unsigned i = 0; i < FORECAST_SIZES; i++)
        summary.forecast.points[i] =
            (struct forecast_point){4096U << i, 20.0 * (i + 1), .file_size = 1000000};
    array_push(&summary.advice, (struct advice){"Mind </script>.", "perf record", .samples = 12});
    summary.advice_shown = 1;
    write_report("advice.html", run, &summary);
    summary_free(&summary);
}

/* One test, because starting the browser costs more than most checks. */
Test(html, works_in_a_browser)
{
    require_program("chromium");
    require_program("node");
    struct profile profile;
    profile_init(&profile);
    struct measured_run run = run_describe("perf.data", &profile, false);
    run.outcomes[OUTCOME_KERNEL_ONLY] = 900;
    run.outcomes[OUTCOME_COMPLETE] = run.outcomes[OUTCOME_STACK_LIMIT] = 50;
    write_report("empty.html", &run, NULL);

    add_stacks_with_lines(&profile);
    run = run_describe("perf.data", &profile, false);
    write_report("lines.html", &run, NULL);
    write_report_with_advice(&run);
    profile_free(&profile);
    expect_status(0, DEMO "--format html -o demo.html");

    struct command_result result = run_command(
        "PERF_UNWIND=" PROGRAM " timeout 900 node " SOURCE_ROOT "/tests/report/page_test.mjs");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
}
