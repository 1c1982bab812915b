/* stats, its JSON, and explain. */
#include "cli/scene.h"
#include "support/fixtures.h"
#include "unwind/outcome.h"

#include <jansson.h>

static json_t *report;

static void finish(void)
{
    json_decref(report);
}

TestSuite(cli_stats, .fini = finish);

static void load_report(const char *arguments)
{
    json_decref(report);
    json_error_t error;
    report = json_loads(expect_status(0, arguments).out, JSON_REJECT_DUPLICATES, &error);
    cr_assert_not_null(report, "%s", error.text);
}

/* By keys and indices, as in "files/0/path". */
static json_t *member(const char *path)
{
    json_t *value = report;
    char *copy = copy_string(path);
    for (char *rest = copy, *key; (key = strsep(&rest, "/"));)
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                     : json_object_get(value, key);
    free(copy);
    cr_assert_not_null(value, "%s", path);
    return value;
}

static json_int_t number(const char *path)
{
    cr_assert(json_is_integer(member(path)), "%s", path);
    return json_integer_value(member(path));
}

static json_int_t count_of(json_t *outcomes, const char *outcome)
{
    return json_integer_value(json_object_get(outcomes, outcome));
}

static const char *culprit_of(const char *outcome)
{
    size_t i;
    json_t *group;
    json_array_foreach(member("by_function"), i, group)
    {
        if (count_of(json_object_get(group, "outcomes"), outcome))
            return json_string_value(json_object_get(group, "name"));
    }
    return "";
}

Test(cli_stats, reports_four_causes_each_with_its_culprit_and_an_example)
{
    static const char *const causes[][2] = {
        {"stack-limit", "large_frame"},
        {"no-unwind-info", "hide_return_address"},
        {"missing-file", "[plugin.so]"},
        {"other-stack", "signal_on_other_stack"},
    };
    load_report("stats --json" CAUSES);
    const char *text = expect_status(0, "stats" CAUSES).out;
    json_int_t total = number("outcomes/complete");
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        json_int_t count = count_of(member("outcomes"), causes[i][0]);
        total += count;
        cr_assert_str_eq(culprit_of(causes[i][0]), causes[i][1]);
        char *row = format_string("  %-16s %9lld  %s", causes[i][0], count, causes[i][1]);
        assert_contains(text, row);
        free(row);
        const char *steps = run_command(PROGRAM " explain --sample %lld" CAUSES,
                                        count_of(member("examples"), causes[i][0]))
                                .out;
        assert_contains(steps, causes[i][0]);
    }
    cr_assert_eq(total, number("sample_records"));
    cr_assert_str_eq(json_string_value(member("large_frames/0/function")), "large_frame");
    assert_contains(text, "  /tmp/fixture/plugin.so: missing; ");
    assert_contains(text,
                    "    looked at " FIXTURES "/causes/root/tmp/fixture/plugin.so: not found\n");
    assert_contains(text, " kB  recommended\n");
}

Test(cli_stats, the_commands_that_it_suggests_see_the_same_stacks)
{
    run_command("cp -r " FIXTURES "/causes/root 'my root'; cp " FIXTURES
                "/causes/perf.data 'a run'");
    const char *text = expect_status(0, "stats --symfs 'my root' --stack-limit 512 'a run'").out;
    assert_contains(text, "explain --sample 29 --symfs 'my root' --stack-limit 512 'a run'\n");
    assert_contains(
        expect_status(0, "stats --json --symfs 'my root' --stack-limit 512 'a run'").out,
        "\"perf-unwind --stitch --symfs 'my root' --stack-limit 512 'a run'\"");
    assert_contains(text, "Put the recorded build at my root/tmp/fixture/plugin.so, ");
    assert_contains(expect_status(0, "stats 'a run'").out, "perf-unwind --symfs DIR 'a run'\n");
}

Test(cli_stats, every_breakdown_adds_up_to_the_outcomes)
{
    load_report("stats --json" CAUSES);
    static const char *const breakdowns[] = {"by_process", "by_thread", "by_file", "by_function"};
    for (size_t which = 0; which < COUNT_OF(breakdowns); which++) {
        for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
            const char *name = outcome_name(outcome);
            json_int_t samples = 0;
            json_int_t weight = 0;
            size_t i;
            json_t *group;
            json_array_foreach(member(breakdowns[which]), i, group)
            {
                samples += count_of(json_object_get(group, "outcomes"), name);
                weight += count_of(json_object_get(group, "weights"), name);
            }
            cr_assert_eq(samples, count_of(member("event_outcomes"), name));
            cr_assert_eq(weight, count_of(member("event_weights"), name));
        }
    }
}

Test(cli_stats, the_forecast_from_a_short_dump_comes_true_in_the_longer_one)
{
    load_report("stats --json --stack-limit 256" DEMO);
    cr_assert_eq(number("recorded_stack_size"), 256);
    cr_assert_gt(number("outcomes/stack-limit"), 100);
    json_int_t predicted = number("recommended_stack_size");
    load_report("stats --json" DEMO);
    cr_assert_eq(number("recommended_stack_size"), predicted);
    cr_assert_eq(predicted, 2048, "seven frames of 192 bytes, and a margin");
}

static void write_two_events(void)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_TWIN, IN_OUTER, IN_OUTER, IN_OUTER}});
    scene_sample(&scene, (struct scene_sample){{IN_VECTOR_REGISTER}, .event = 1});
    builder_begin(&scene, PERF_RECORD_LOST, 0);
    builder_put(&scene, 1, 8);
    builder_put(&scene, 1, 8);
    builder_put_trailer(&scene, 7, 100);
    builder_end(&scene);
    scene_end(&scene);
}

Test(cli_stats, json_counts_all_events_and_details_the_chosen_one)
{
    write_two_events();
    load_report("stats --json");
    static const struct {
        const char *path;
        json_int_t value;
    } expected[] = {
        {"version", 1},
        {"sample_records", 3},
        {"samples", 2},
        {"weight", 20},
        {"lost_samples", 1},
        {"outcomes/unknown-register", 1},
        {"event_outcomes/unknown-register", 0},
        {"other_events/page-faults", 1},
        {"examples/stack-limit", 1},
        {"methods/cfi", 5},
        {"recorded_stack_size", SCENE_DUMP},
        {"forecast/sizes/4/stack_size", 65528},
        {"large_frames/0/frame_size", CALLER_FRAME},
        {"large_frames/0/frames", 3},
        {"depth_histogram/0/up_to", 4},
        {"depth_histogram/0/samples", 2},
        {"stack_use_histogram/0/up_to", 512},
        {"by_thread/0/tid", SCENE_PID},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        cr_assert_eq(number(expected[i].path), expected[i].value, "%s", expected[i].path);
    assert_contains(expect_status(0, "stats").out, "lost: 1 sample (25.0%)");
    assert_prints("stats --json perf.data perf.data | wc -l", "2\n");
}

Test(cli_stats, the_manual_describes_every_member_of_the_json)
{
    load_report("stats --json" CAUSES);
    const char *manual = read_file(SOURCE_ROOT "/docs/stats.md", NULL);
    const char *key;
    json_t *value;
    json_object_foreach(report, key, value)
    {
        char *quoted = format_string("`%s`", key);
        cr_assert(contains(manual, quoted), "%s", key);
        free(quoted);
    }
}

Test(cli_stats, a_recording_without_dumps_has_no_forecast)
{
    write_random_recording("perf.data", 1, 10);
    load_report("stats --json");
    cr_assert(json_is_null(member("recommended_stack_size")) && json_is_null(member("forecast")));
    assert_lacks(expect_status(0, "stats").out, "Dump size");
}

Test(cli_explain, shows_each_rule_and_read_and_what_was_refused)
{
    write_two_events();
    const char *whole = expect_status(0, "explain --sample 0").out;
    assert_contains(whole, "sample 0: app, pid 7, tid 7, time 1.000000000, cpu-clock\n");
    assert_contains(whole, "#1   pc 0x401049  outer\n");
    assert_contains(
        whole, "/subject, offset 0x1049\n"
               "     sp 0x7ffc00000ef0\n"
               "     by cfi: CFA = rsp+272, return address = [CFA-8]; the CFA is 0x7ffc00001000\n"
               "     read [0x7ffc00000ff8] = 0x401002\n");
    assert_contains(whole, "\noutcome: complete");
    assert_contains(expect_status(0, "explain --sample 1").out,
                    "The refused address 0x7ffc00000ff8 is 56 bytes past the end of the window "
                    "[0x7ffc00000bc0, 0x7ffc00000fc0).");
    assert_contains(expect_status(0, "explain --sample 2").out, "The rule needs ");
    assert_contains(expect_status(2, "explain --sample 3").err, "it holds 3 samples");
}
