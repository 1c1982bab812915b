/* Uses the report in headless Chromium. */
#include "report/html.h"

#include "support/profiles.h"

#include <unistd.h>

#define PROFILE                                                                                    \
    "app;main;</script><b> 250\napp;main;parse;lex 250\napp;main_[s];parse;lex 250\n"              \
    "app;[truncated: stack-limit];lex 250\n"

/* Runs `steps` in report.html and returns what they said, as HTML text. */
static const char *drive(const char *steps)
{
    require_program("chromium");
    write_text("steps.js", steps);
    struct command_result result = run_command(
        "(cat report.html; echo '<script>'; cat " SOURCE_ROOT "/tests/report/html_driver.js\n"
        " echo '</script><script>'; cat steps.js; echo '</script>') > driven.html\n"
        "HOME=$PWD timeout 300 chromium --headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync %s "
        "--user-data-dir=browser --window-size=1200,900 --dump-dom \"file://$PWD/driven.html\" | "
        "sed -n '/<pre id=\"said\">/,/<\\/pre>/p' | sed 's/.*<pre id=\"said\">//; /<\\/pre>/d'",
        geteuid() == 0 ? "--no-sandbox" : "");
    cr_assert(*result.out, "%s", result.err);
    return result.out;
}

static void write_report(const struct measured_run *run, const struct summary *summaries,
                         size_t count)
{
    FILE *file = fopen(scratch_path("report.html"), "w");
    cr_assert(file);
    html_write(run, summaries, count, file);
    fclose(file);
}

Test(html, zooms_searches_and_keeps_names_as_text)
{
    write_text("<i>", PROFILE);
    expect_status(0, "--format html -o report.html '<i>'");
    cr_assert_str_eq(
        drive("say(shown('h1'), document.querySelectorAll('b, i').length);\n"
              "say(hover(0.1, 3), hover(0.1, 4));\n"
              "say(hover(0.6, 2), hue(0.6, 2), hue(0.4, 2));\n"
              "say(hover(0.9, 2));\n"
              "mouse('click', 0.4, 3); say(shown('#focus'), hover(0.99, 4));\n"
              "press('ArrowLeft'); say(shown('#focus'));\n"
              "press('Escape'); say(shown('#focus'));\n"
              "enter('#search', '^l.x$'); say(shown('#matched'), hue(0.4, 4), hue(0.4, 3));\n"
              "enter('#search', 'pt><b'); say(shown('#matched'));\n"
              "enter('#search', '('); say(shown('#matched'));\n"
              "document.querySelector('td button').click(); say(shown('#matched'));\n"),
        "&lt;i&gt; | 0\n"
        "&lt;/script&gt;&lt;b&gt; Inclusive: 25.00% (250) Self: 25.00% (250) | nothing\n"
        "main_[s] Inclusive: 25.00% (250) Self: 0.00% (0) Borrowed from another sample by "
        "stitching. | cool | warm\n"
        "[truncated: stack-limit] Inclusive: 25.00% (250) Self: 0.00% (0) These stacks were cut: "
        "their outer frames are missing.\n"
        "Zoomed to parse (25.00%) | lex Inclusive: 25.00% (250) Self: 25.00% (250)\n"
        "Zoomed to &lt;/script&gt;&lt;b&gt; (25.00%)\n"
        "Click a frame to zoom.\n"
        "Matched 75.00% | violet | warm\n"
        "Matched 25.00%\n"
        "No match\n"
        "Matched 75.00%\n");
}

Test(html, a_click_on_a_function_matches_no_thread_of_that_name)
{
    write_text("stacks", "main;start;main;work 5\nmain;start;main 15\nmain;start;idle 80\n");
    expect_status(0, "--format html -o report.html stacks");
    cr_assert_str_eq(drive("document.querySelectorAll('td button')[1].click();\n"
                           "say(shown('#matched'), hue(0.9, 1), hue(0.9, 3));\n"
                           "enter('#search', 'main'); say(shown('#matched'), hue(0.9, 1));\n"),
                     "Matched 20.00% | grey | violet\nMatched 100.00% | violet\n");
}

Test(html, searches_the_labels_that_it_shows)
{
    write_text("stacks", "app;[truncated: stack-limit];lex 10\napp;main;[unknown] 20\n"
                         "app;main_[s];lex 30\napp;main;runs 40\n");
    expect_status(0, "--format html -o report.html stacks");
    cr_assert_str_eq(drive("for (const query of ['truncated', '[truncated: stack-limit]',\n"
                           "    '[unknown]', 'main_[s]', '^main$', '[xw]'])\n"
                           "  enter('#search', query), say(shown('#matched'), hue(0.5, 0));\n"),
                     "Matched 10.00% | grey\nMatched 10.00% | grey\nMatched 20.00% | grey\n"
                     "Matched 30.00% | grey\nMatched 90.00% | grey\nMatched 60.00% | grey\n");
}

Test(html, shortens_a_name_to_its_function_and_not_to_a_parameter)
{
    write_text("stacks", PROFILE);
    expect_status(0, "--format html -o report.html stacks");
    cr_assert_str_eq(
        drive("for (const name of ['run_job(std::string const&, ns::Options)',\n"
              "    'ns::Pool<int>::run(void (*)(ns::Job), ns::Options)',\n"
              "    'ns::Less::operator()(ns::Key, ns::Key)',\n"
              "    '(anonymous namespace)::parse(ns::Text)', 'ns::f<int>(ns::Key)',\n"
              "    'main.(*Server).ServeHTTP', 'handler (lib::http::Request)'])\n"
              "  say(shorten(name, 16));\n"),
        "run_job\nns::Pool::run\nLess::operator()\nparse\nns::f(ns::Key)\nmain.(*Server).…\n"
        "handler (lib::h…\n");
}

Test(html, shows_the_forecast_and_advice_and_survives_having_no_samples)
{
    struct profile profile;
    profile_init(&profile);
    struct summary summary = {.path = "perf.data", .forecast.recorded_size = 8192};
    summary.forecast.recommended.stack_size = 20480;
    for (unsigned i = 0; i < FORECAST_SIZES; i++)
        summary.forecast.points[i] =
            (struct forecast_point){4096U << i, 20.0 * (i + 1), .file_size = 1000000};
    array_push(&summary.advice, (struct advice){"Mind </script>.", "perf record", .samples = 12});
    summary.advice_shown = 1;
    struct measured_run run = run_describe("perf.data", &profile, false);
    write_report(&run, &summary, 1);
    summary_free(&summary);
    profile_free(&profile);

    const char *said = drive("say(shown('#focus'), shown('#advice'), shown('#forecast'))");
    assert_contains(said,
                    "There are no samples. | Advice Mind &lt;/script&gt;. perf record Wins 12");
    assert_contains(said, "60.0% 16 KiB 1 MB");
    assert_contains(said, "Recommended: dwarf,20480.");
}

Test(html, leaves_kernel_only_samples_out_of_the_shares_of_outcomes)
{
    struct profile profile;
    profile_init(&profile);
    struct measured_run run = run_describe("perf.data", &profile, false);
    run.outcomes[OUTCOME_KERNEL_ONLY] = 900;
    run.outcomes[OUTCOME_COMPLETE] = run.outcomes[OUTCOME_STACK_LIMIT] = 50;
    write_report(&run, NULL, 0);
    profile_free(&profile);

    const char *said = drive("say(shown('#figures'));\n"
                             "for (const row of document.querySelectorAll('.outcome'))\n"
                             "  say(row.firstChild.firstChild.data, row.children[1].innerText);\n");
    assert_contains(said,
                    "50.00%\ncomplete  | 50.00%\nstack-limit  | 50.00%\nkernel-only  | 900\n");
}

Test(html, claims_no_share_truncated_that_it_cannot_know)
{
    write_text("unmarked", "app;main;lex 30\n");
    write_text("marked", "app;[truncated: stack-limit];lex 10\n");
    expect_status(0, "--format html -o report.html unmarked");
    assert_contains(drive("say(shown('#figures'));"), " unknown\n");
    expect_status(0, "--format html -o report.html unmarked marked");
    assert_contains(drive("say(shown('#figures'));"), " ≥ 25.00%\n");
}

Test(html, a_diff_colours_changes_and_can_show_what_vanished)
{
    write_text("base", "app;main;gone 2000\napp;main;grew 1000\napp;main;same 5000\n"
                       "app;main;shrank 2000\n");
    write_text("new", "app;main;grew 4000\napp;main;same 5000\napp;main;shrank 1000\n");
    expect_status(0, "diff --format html -o report.html base new");
    const char *said = drive("say(hue(0.3, 3), hue(0.8, 3), hue(0.99, 3), hover(0.1, 3));\n"
                             "enter('#side', 0); say(hover(0.1, 3));\n"
                             "say(shown('#changes'), shown('#notes'), shown('#outcomes'));\n");
    assert_contains(said, "warm | grey | cool | grew Inclusive: 10.00% → 40.00% (+30.00)");
    assert_contains(said, "gone Inclusive: 20.00% → 0.00% (−20.00)");
    assert_contains(said, "Vanished");
    assert_contains(said, "One baseline cannot show");
    assert_contains(said, "recorded-chain");
}

Test(html, the_work_of_drawing_follows_the_window_and_not_the_profile)
{
    struct text stacks = {0};
    for (unsigned i = 0; i < 100000; i++)
        text_printf(&stacks, "app;main;a%u;b%u;c%u;d;e;f;leaf%u 1\n", i % 10, i % 100, i % 1000, i);
    text_append_string(&stacks, "app");
    for (unsigned i = 0; i < 20000; i++)
        text_append_string(&stacks, ";recurse");
    text_append_string(&stacks, " 25000\n");
    write_text("large", text_string(&stacks));
    array_free(&stacks);
    expect_status(0, "--format html -o report.html large");
    cr_assert_str_eq(
        drive("say(rectanglesDrawnBy(() => mouse('click', 0.01, 3)) < 3000, shown('#focus'));\n"
              "press('Escape');\n"
              "say(rectanglesDrawnBy(() => enter('#search', 'leaf.*7$')) < 3000, "
              "shown('#matched'));\n"
              "document.querySelector('#viewport').scrollTop = 1e6; say(hover(0.9, 5));\n"),
        "true | Zoomed to a0 (8.00%)\n"
        "true | Matched 8.00%\n"
        "recurse Inclusive: 20.00% (25,000) Self: 0.00% (0)\n");
}
