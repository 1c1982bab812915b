#include "support/profiles.h"

#include "support/fixtures.h"

#include <jansson.h>

static void write_pair(void)
{
    write_text("base", "app;main;parse;lex 1000\napp;main;paint 8000\napp;main;paint;blur 1000\n");
    write_text("new", "app;main;parse;lex 8000\napp;main;paint 8000\n"
                      "app;[truncated: stack-limit];log 4000\n");
}

static void assert_first(const json_t *report, const char *list, const char *name, double base,
                         double now)
{
    const char *found;
    double values[5];
    cr_assert_eq(json_unpack(json_array_get(json_object_get(report, list), 0),
                             "{s:s, s:F, s:F, s:F, s:F, s:F}", "name", &found, "base", &values[0],
                             "new", &values[1], "change", &values[2], "lower", &values[3], "upper",
                             &values[4]),
                 0);
    cr_assert_str_eq(found, name);
    cr_assert_float_eq(values[0], base, 1e-6);
    cr_assert_float_eq(values[1], now, 1e-6);
    cr_assert_float_eq(values[2], now - base, 1e-6);
    cr_assert(values[3] < values[2] && values[2] < values[4]);
}

Test(diff, ranks_shares_and_lists_what_came_and_went)
{
    write_pair();
    json_t *report = json_loads(expect_status(0, "diff --json base new").out, 0, NULL);
    assert_first(report, "self", "lex", 10, 40);
    assert_first(report, "inclusive", "lex", 10, 40);
    assert_first(report, "added", "log", 0, 20);
    assert_first(report, "vanished", "blur", 10, 0);
    json_decref(report);
    const char *markdown = expect_status(0, "diff --format markdown base new").out;
    assert_contains(markdown, "| 10.00% | 40.00% | real | `main > parse` (100%) |");
}

Test(diff, absolute_costs_ignore_what_others_do)
{
    write_pair();
    const char *out = expect_status(0, "diff --absolute --json base new").out;
    json_t *report = json_loads(out, 0, NULL);
    assert_first(report, "self", "lex", 1000, 8000);
    cr_assert_eq(json_array_size(json_object_get(report, "self")), 3, "paint did not change");
    json_decref(report);
}

Test(diff, two_counts_keep_vanished_stacks)
{
    write_pair();
    cr_assert_str_eq(expect_status(0, "diff --format folded base new").out,
                     "app;main;paint 8000 8000\napp;main;paint;blur 1000 0\n"
                     "app;main;parse;lex 1000 8000\napp;[truncated: stack-limit];log 0 4000\n");
    const char *scaled = expect_status(0, "diff --format folded --normalize base new").out;
    assert_contains(scaled, "app;main;paint 16000 8000\n");
}

Test(diff, a_recording_equals_its_saved_forms)
{
    write_random_recording("perf.data", 1, 2000);
    expect_status(0, "-o saved.folded");
    expect_status(0, "--annotate all -o annotated.folded");
    expect_status(0, "--format pprof -o saved.pb.gz");
    static const char *const commands[] = {
        "diff perf.data saved.folded",    "diff annotated.folded saved.pb.gz",
        "diff saved.pb.gz perf.data",     "diff --no-inline --comm app saved.pb.gz perf.data",
        "diff perf.data - < saved.pb.gz",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *out = expect_status(0, commands[i]).out;
        assert_contains(out, "changed by +0.0%");
        assert_contains(out, "No function changed.");
    }
}

Test(diff, folding_is_no_change_in_inlining)
{
    expect_status(0, DEMO "-o folded");
    assert_lacks(expect_status(0, "diff folded" DEMO).out, "inlined");
}

Test(diff, names_that_folding_respells_still_match)
{
    write_text("odd", "my app;main;sum<[u8: 4]> 900\nmy app;main;stage 2 100\n"
                      "my app;main;stage 2;lex 100\n");
    expect_status(0, "--format pprof -o odd.pb.gz odd");
    expect_status(0, "-o respelled odd");
    const char *out = expect_status(0, "diff odd.pb.gz respelled").out;
    assert_contains(out, "No function changed.");
}

Test(diff, output_does_not_depend_on_threads_or_on_the_order_of_stacks)
{
    write_random_recording("a.data", 1, 3000);
    write_random_recording("b.data", 2, 3000);
    struct command_result result = run_command(
        "set -e; p=" PROGRAM "\n"
        "for command in '--format pprof' '--format html' 'diff --json --top 0 --min-change 0' "
        "'diff --format html' 'diff --format folded'; do\n"
        "  $p $command -q -j1 a.data b.data > 1; $p $command -q -j4 a.data b.data > 4; cmp 1 4\n"
        "done\n"
        "$p -q a.data > a; $p -q b.data > b; $p diff --json --top 0 --min-change 0 a b > 1\n"
        "$p --format pprof a > 2; sort -r -o a a; sort -r -o b b\n"
        "$p diff --json --top 0 --min-change 0 a b | cmp 1 -; $p --format pprof a | cmp 2 -");
    cr_assert_eq(result.status, 0, "%s%s", result.out, result.err);
}

Test(diff, refuses_what_cannot_be_compared)
{
    write_pair();
    write_text("periods", "app;main 250000\napp;main;a 500000\n");
    write_text("kept", "old");
    const char *err = expect_status(2, "diff base").err;
    assert_contains(err, "name two inputs");
    err = expect_status(2, "diff -o kept --absolute base periods").err;
    assert_contains(err, "counts samples and the other periods");
    err = expect_status(2, "diff -o kept --comm nobody base new").err;
    assert_contains(err, "holds no samples");
    cr_assert_str_eq(read_file(scratch_path("kept"), NULL), "old");
}
