#include "support/profiles.h"

#include "support/builder.h"

#include <jansson.h>

#define CUT_PROFILE                                                                                \
    "app;main;parse;lex 200\napp;main;parse 100\napp;main;[libz.so] 500\n"                         \
    "app;[truncated: stack-limit];lex 200\n"

static const char *check_cut(int status, const char *rule)
{
    write_text("cut", CUT_PROFILE);
    char *arguments = format_string("check --weight samples %s cut", rule);
    const char *out = expect_status(status, arguments).out;
    free(arguments);
    return out;
}

static void assert_verdict(int status, const char *rule, const char *evidence)
{
    const char *out = check_cut(status, rule);
    assert_contains(out, evidence);
}

static void assert_says(int status, const char *arguments, const char *part)
{
    struct command_result result = expect_status(status, arguments);
    cr_assert(strstr(result.out, part) || strstr(result.err, part), "expected \"%s\" in:\n%s%s",
              part, result.out, result.err);
}

Test(check, quality_rules_hold_up_to_their_limit)
{
    assert_verdict(0, "--min-complete 80", "80.00% of stacks are complete; 20.00% are stack-limit");
    assert_verdict(1, "--min-complete 80.1", "FAIL  min-complete 80.1");
    assert_verdict(0, "--max-unnamed 50", "50.00% of the cost");
    assert_verdict(1, "--max-unnamed 49%", "FAIL");
    assert_verdict(0, "--min-samples 1000", "1000 samples");
    assert_verdict(1, "--min-samples 1001", "FAIL");
}

Test(check, lost_samples_survive_in_pprof_and_ignore_filters)
{
    struct builder builder = {0};
    for (int32_t i = 0; i < 190; i++)
        builder_sample(&builder,
                       (struct built_sample){.time = 1, .pid = 7 + i % 2, .tid = 7 + i % 2});
    builder_begin(&builder, PERF_RECORD_LOST, 0);
    builder_put(&builder, 1, 8);
    builder_put(&builder, 10, 8);
    builder_put_trailer(&builder, 7, 2);
    builder_end(&builder);
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
    expect_status(0, "--format pprof -o saved");
    assert_says(1, "check --max-lost 4.9 saved", "5.00% of samples were lost");
    assert_says(0, "check --max-lost 5 --pid 7", "5.00% of samples were lost");
    assert_says(0, "check --max-lost 5 --pid 7 saved", "5.00% of samples were lost");
    expect_status(0, "--format pprof --pid 7 -o part");
    assert_says(0, "check --max-lost 5 part", "5.00% of samples were lost");
}

Test(check, a_budget_has_bounds_where_stacks_are_cut)
{
    assert_verdict(0, "--max-share ^parse=50", "PASS  max-share ^parse=50: 30.00% to 50.00%");
    assert_verdict(1, "--max-share ^parse=40", "INCONCLUSIVE");
    assert_verdict(1, "--max-share ^parse=29", "FAIL");
    assert_verdict(0, "--max-share 'parse|lex=50'", ": 50.00% in 2 functions, most in lex");
    assert_verdict(0, "--max-self-share parse=10", ": 10.00% in parse");
    assert_verdict(1, "--max-self-share lex=39", "FAIL");
}

Test(check, a_pattern_that_matches_nothing_is_reported)
{
    assert_verdict(0, "--max-self-share prase=60", "WARNING max-self-share prase=60");
    assert_verdict(1, "--max-self-share prase=1", "without names, most of it in [libz.so]");
    assert_verdict(0, "--max-self-share prase=1 --max-unnamed 50", "WARNING");
    assert_verdict(1, "--max-share prase=1", "matches no function");
    assert_verdict(0, "--max-self-share app=60", "only a command");
}

Test(check, folded_stacks_say_what_they_cannot_show)
{
    write_text("plain", "app;main;a 25000000\napp;main;b 75250000\n");
    assert_says(1, "check --min-samples 50 plain", "holds no sample counts");
    assert_says(1, "check --max-lost 1 plain", "does not say how many samples were lost");
    assert_says(1, "check --min-complete 50 plain", "nothing shows whether its stacks are whole");
    assert_says(0, "check --baseline plain plain", "a guess from its weights: 401 samples");
    assert_says(0, "check --baseline plain plain", "noise floor of 15%");
}

Test(check, empty_small_and_damaged_inputs_never_pass_silently)
{
    write_text("small", "app;main;a 3\napp;main;b 5\n");
    write_text("empty", "");
    write_text("cut", CUT_PROFILE);
    write_random_recording("whole.data", 1, 400);
    run_command("head -c 20000 whole.data > damaged.data");
    assert_says(1, "check --max-share a=90 small", "too few to judge by");
    assert_says(1, "check --baseline small cut", "small seems to have only 8 samples");
    assert_says(0, "check --max-unnamed 1 small", "WARNING");
    expect_status(0, "check --weight samples --min-samples 5 --max-share ^a=90 small");
    assert_says(1, "check --max-unnamed 100 --comm nobody whole.data", "holds no samples");
    assert_says(2, "check --max-unnamed 100 empty", "ERROR");
    assert_says(2, "check --baseline empty cut", "empty");
    assert_says(3, "check --max-unnamed 100 damaged.data", "1 of 1 input failed");
    assert_says(3, "check --baseline damaged.data whole.data", "ERROR input: damaged.data");
}

Test(check, bad_usage)
{
    assert_says(2, "check perf.data", "no rule to check");
    assert_says(2, "check --max-increase 2", "add --baseline");
    assert_says(2, "check --max-share 5", "REGEX=PCT");
    assert_says(2, "check --rules nowhere.ini", "nowhere.ini: No such file");
}

Test(check, the_total_shows_a_uniform_slowdown)
{
    write_text("base", "app;a 5000\napp;b 5000\n");
    write_text("new", "app;a 7000\napp;b 7000\n");
    assert_says(0, "check --baseline base new", "the total cost changed by +40.0%");
    assert_says(1, "check --baseline base --max-total-increase 10 new", "FAIL  max-total-increase");
    expect_status(0, "check --baseline base --max-total-increase 40 new");
    expect_status(0, "check --baseline new --max-total-increase 10 base");
    write_text("periods", "app;a 1250250000\napp;b 1250000000\n");
    assert_says(1, "check --baseline base --max-total-increase 10 periods", "cannot be compared");
}

Test(check, options_after_a_rules_file_override_it)
{
    write_text("rules.ini", "min-complete = 90\n");
    check_cut(1, "--rules rules.ini");
    check_cut(0, "--rules rules.ini --min-complete 80");
}

Test(check, a_bad_file_does_not_stop_a_batch)
{
    write_text("cut", CUT_PROFILE);
    write_text("named", "app;main 1000\n");
    const char *out =
        expect_status(2, "check --json --junit out.xml --max-unnamed 1 cut missing named").out;
    json_t *report = json_loads(out, 0, NULL);
    const char *statuses[3];
    int passed;
    cr_assert_eq(json_unpack(report, "{s:b, s:[{s:s}, {s:s}, {s:s}]}", "passed", &passed, "inputs",
                             "status", &statuses[0], "status", &statuses[1], "status",
                             &statuses[2]),
                 0);
    cr_assert_not(passed);
    cr_assert_str_eq(statuses[0], "fail");
    cr_assert_str_eq(statuses[1], "error");
    cr_assert_str_eq(statuses[2], "pass");
    json_decref(report);
    const char *junit = read_file(scratch_path("out.xml"), NULL);
    assert_contains(junit, "tests=\"3\" failures=\"1\" errors=\"1\"");
}

Test(check, an_unusable_baseline_leaves_no_old_report_standing)
{
    write_text("cut", CUT_PROFILE);
    write_text("out.xml", "old");
    assert_says(2, "check --baseline absent --junit out.xml cut", "ERROR input: absent: ");
    assert_contains(read_file(scratch_path("out.xml"), NULL), "failures=\"0\" errors=\"1\"");
}

Test(check, one_file_is_refused_for_two_reports_however_it_is_named)
{
    write_text("cut", CUT_PROFILE);
    run_command("mkdir sub; ln -s . here; ln -s ../new sub/link; echo old > old; ln old twin");
    static const char *const outputs[] = {
        "--junit new --markdown new",      "--junit new --markdown ./new",
        "--junit sub/../new -o $PWD/new",  "--markdown here/new -o new",
        "--junit sub/link --markdown new", "--junit old --markdown twin",
        "--junit here/old >> old",         "--junit /dev/fd/3 -o old 3>> old",
    };
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        struct command_result result =
            run_command("(" PROGRAM " check --min-samples 1 cut %s)", outputs[i]);
        cr_assert_eq(result.status, 2, "%s", outputs[i]);
        assert_contains(result.err, "would overwrite another report");
        cr_assert_str_eq(run_command("cat old new").out, "old\n", "%s", outputs[i]);
    }
    expect_status(0, "check --min-samples 1 --junit new --markdown sub/new cut");
    expect_status(0, "check --min-samples 1 --junit /dev/null --markdown /dev/null cut");
    expect_status(0, "check --min-samples 1 --junit - --markdown /dev/stdout cut");
}

Test(check, names_stay_text_in_every_report)
{
    require_program("python3");
    write_text("base", "app;main;other 9000\napp;main;<b>&\"`|\033[0m\xff 1000\n");
    write_text("new", "app;main;other 5000\napp;main;<b>&\"`|\033[0m\xff 5000\n");
    const char *name = "<b>&\"`|\\x1b[0m\\xff";
    assert_says(1, "check --baseline base --junit out.xml --markdown out.md new", name);
    run_command(PROGRAM " check --baseline base --json new > out.json");
    const char *parsed =
        run_command("python3 -c 'import json, xml.etree.ElementTree as xml\n"
                    "print(xml.parse(\"out.xml\").find(\".//failure\").get(\"message\"))\n"
                    "[input] = json.load(open(\"out.json\"))[\"inputs\"]\n"
                    "print(input[\"verdicts\"][0][\"functions\"][0][\"name\"])'")
            .out;
    char *expected = format_string(
        "main > %s carries the growth: %s grew from 10.00%% to 50.00%%\n%s\n", name, name, name);
    cr_assert_str_eq(parsed, expected);
    free(expected);
    const char *markdown = read_file(scratch_path("out.md"), NULL);
    assert_contains(markdown, ": \\<b\\>\\&\"\\`\\|\\\\x1b\\[0m\\\\xff grew");
    assert_contains(markdown, "| `` <b>&\"`\\|\\x1b[0m\\xff `` | +40.00");
}
