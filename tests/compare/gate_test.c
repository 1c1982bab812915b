/* A check passes only what its inputs show, and says what stood in the way. */
#include "cli/scene.h"

#include <jansson.h>

#define CHECK "check --weight samples --baseline 'base-*' "
#define PROGRAM_AS_IT_WAS "app;main;parse 10000\napp;main;paint 20000\napp;main;io 10000\n"

static void write_baselines(const char *stacks)
{
    for (char name[] = "base-1"; name[5] <= '5'; name[5]++)
        write_text(name, stacks);
}

static const char *judge(int status, const char *base, const char *now, const char *rules)
{
    write_baselines(base);
    write_text("new", now);
    char *arguments = format_string(CHECK "%s new", rules);
    const char *out = expect_status(status, arguments).out;
    free(arguments);
    return out;
}

Test(gate, an_unchanged_program_passes_without_a_warning)
{
    const char *out = judge(0, PROGRAM_AS_IT_WAS, PROGRAM_AS_IT_WAS, "");
    assert_contains(out, "5 baselines, 1 input\n");
    assert_lacks(out, "WARNING");
}

Test(gate, a_new_callee_that_doubles_the_run_time_fails)
{
    const char *out = judge(1, "app;main;parse 10000\n",
                            "app;main;parse 10000\napp;main;parse;extra 10000\n", "");
    assert_contains(out, "parse > extra carries the growth: extra grew from 0.00% to 50.00%");
    judge(0, "app;main;parse 10000\n", "app;main;parse 5000\napp;main;parse;extra 5000\n", "");
}

Test(gate, a_new_callee_fails_even_if_all_its_work_is_in_a_helper_that_was_there)
{
    const char *base = "app;main;parse;burn 10000\n";
    const char *out =
        judge(1, base, "app;main;parse;burn 10000\napp;main;parse;extra;burn 10000\n", "");
    assert_contains(out, "parse > extra carries the growth");
    judge(0, base, "app;main;parse;burn 5000\napp;main;parse;extra;burn 5000\n", "");
}

Test(gate, a_rename_on_a_slower_machine_only_warns)
{
    const char *out =
        judge(0, PROGRAM_AS_IT_WAS,
              "app;main;parse_v2 13000\napp;main;paint 26000\napp;main;io 13000\n", "");
    assert_contains(out, "WARNING total");
}

Test(gate, a_rename_does_not_explain_a_higher_cost)
{
    judge(1, "app;main;work 10000\n", "app;main;work_v2 14000\n", "");
    judge(0, "app;main;work 10000\n", "app;main;work_v2 10000\n", "");
}

Test(gate, a_stripped_side_is_named)
{
    const char *named = "app;_start;libc;main;parse 5000\napp;_start;libc;main;other 5000\n";
    const char *stripped = "app;[app];libc;[app];[app] 15000\n";
    const char *out = judge(1, named, stripped, "--max-share ^parse$=55");
    assert_contains(out, "INCONCLUSIVE max-increase 1: The new run has no names for code in [app]");
    assert_contains(out, "INCONCLUSIVE max-share");
    assert_lacks(out, "FAIL");
    out = judge(1, stripped, named, "");
    assert_contains(out,
                    "INCONCLUSIVE max-increase 1: The baselines have no names for code in [app]");
    out = judge(1, stripped, stripped, "");
    assert_contains(out, "INCONCLUSIVE max-increase 1: functions cannot be compared");
    judge(0, stripped, stripped, "--max-unnamed 100");
}

Test(gate, one_stripped_baseline_among_five_is_named)
{
    write_baselines(PROGRAM_AS_IT_WAS);
    write_text("base-3", "app;[app];[app] 30000\napp;[app];memcpy 10000\n");
    write_text("new", PROGRAM_AS_IT_WAS);
    const char *out = expect_status(1, CHECK "new").out;
    assert_contains(out, "INCONCLUSIVE max-increase");
    assert_contains(out,
                    "75% of the baseline base-3 is in code without names, most of it in [app]");
}

Test(gate, a_library_that_lost_its_names_is_named_and_a_new_one_is_a_regression)
{
    const char *with_library = PROGRAM_AS_IT_WAS "app;main;[libz.so];[libz.so] 3000\n";
    const char *out =
        judge(1, PROGRAM_AS_IT_WAS "app;main;inflate 1000\napp;main;inflate;crc32 2000\n",
              with_library, "");
    assert_contains(out, "no names for code in [libz.so]");
    out = judge(1, PROGRAM_AS_IT_WAS, with_library, "");
    assert_contains(out, "FAIL  max-increase 1: main > [libz.so]");
}

Test(gate, a_kernel_without_names_is_no_interrupt)
{
    const char *out = judge(1, "app;main;work 9000\napp;main;write;[kernel.kallsyms] 1000\n",
                            "app;main;work 9000\napp;main;write;[kernel.kallsyms] 9000\n",
                            "--max-total-increase 10");
    assert_contains(out, "FAIL  max-increase 1: main > write");
    assert_contains(out, "FAIL  max-total-increase 10");
}

Test(gate, a_baseline_whose_binary_is_gone_is_named)
{
    struct builder scene = scene_begin();
    for (int i = 0; i < 200; i++)
        scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
    scene_end(&scene);
    expect_status(0, "--format pprof -o new.pb.gz");
    run_command("rm subject");
    const char *out = expect_status(1, "check --baseline perf.data new.pb.gz").out;
    assert_contains(out, "INCONCLUSIVE max-increase 1: The baseline perf.data lost 100.0% of its");
    assert_contains(out, "/subject is missing");
    assert_lacks(out, "FAIL");
    out = expect_status(1, "check --baseline new.pb.gz perf.data").out;
    assert_contains(out, "The new run perf.data lost");
}

Test(gate, the_call_that_was_added_is_named_before_its_hot_spot)
{
#define STEPS "app;main;load;step 20000\napp;main;lookup;step 20000\n"
#define PREPARE "app;main;lookup;prepare;lock;parse;reduce;select"
    const char *out = judge(1, STEPS PREPARE ";where 5\n",
                            STEPS PREPARE ";where 3000\n" PREPARE " 2000\n"
                                          "app;main;lookup;prepare;lock;tokenize 2000\n"
                                          "app;main;lookup;finalize 200\n",
                            "");
    assert_contains(out, "FAIL  max-increase 1: lookup > prepare carries the growth");
    assert_contains(out, "under it, the hot spot where grew");
    assert_contains(out, "under main > lookup > prepare > lock > parse > reduce > select\n");
    json_t *report = json_loads(expect_status(1, CHECK "--json new").out, 0, NULL);
    const char *first;
    const char *second;
    int is_hot_spot;
    cr_assert_eq(json_unpack(report, "{s:[{s:[{s:[{s:s}, {s:s, s:b}!]}]}]}", "inputs", "verdicts",
                             "functions", "name", &first, "name", &second, "hot_spot",
                             &is_hot_spot),
                 0);
    cr_assert_str_eq(first, "prepare");
    cr_assert_str_eq(second, "where");
    json_decref(report);
}

Test(gate, two_separate_regressions_are_both_listed)
{
    const char *out =
        judge(1, PROGRAM_AS_IT_WAS,
              PROGRAM_AS_IT_WAS "app;main;io;log 4000\napp;main;parse;audit 6000\n", "");
    assert_contains(out, "audit grew");
    assert_contains(out, " log\n");
}

Test(gate, a_total_that_grew_warns_and_its_limit_is_never_waived)
{
    const char *slower = "app;main;parse 12000\napp;main;paint 24000\napp;main;io 12000\n";
    const char *out = judge(0, PROGRAM_AS_IT_WAS, slower, "");
    assert_contains(out, "WARNING total: the total cost changed by +20.0%");
    out = expect_status(1, "check --weight samples --baseline base-1 --max-total-increase 10 new")
              .out;
    assert_contains(out, "INCONCLUSIVE max-total-increase 10");
}

Test(gate, baselines_that_cannot_show_the_size_asked_for_warn)
{
    const char *out = judge(0, PROGRAM_AS_IT_WAS, PROGRAM_AS_IT_WAS, "--max-increase 0.5");
    assert_contains(out, "WARNING max-increase 0.5");
    out = expect_status(0, "check --weight samples --baseline base-*").out;
    assert_contains(out, "1 baseline, 4 inputs\n");
    assert_contains(out, "WARNING max-increase 1");
}

Test(gate, a_baseline_pattern_without_a_match_is_an_error)
{
    write_text("new", PROGRAM_AS_IT_WAS);
    assert_contains(expect_status(2, CHECK "new").out, "ERROR input: base-*: ");
}

Test(gate, a_pool_finds_what_one_run_cannot)
{
    const char *slower = "app;main;parse 1180\napp;main;paint 8820\n";
    judge(0, "app;main;parse 1000\napp;main;paint 9000\n", slower, "");
    const char *out = expect_status(1, CHECK "--pool new new new new new").out;
    assert_contains(out, "5 baselines, 5 inputs\n");
    assert_contains(out, "parse grew from 10.00% to 11.80%");
    assert_contains(out, "the pool of 5 inputs failed");
}

Test(gate, a_pool_outweighs_one_odd_run_but_not_one_bad_file)
{
    judge(1, PROGRAM_AS_IT_WAS, PROGRAM_AS_IT_WAS "app;main;io;wait 9000\n", "");
    expect_status(0, CHECK "--max-share wait=5 --pool new base-1 base-2 base-3 base-4");
    const char *out = expect_status(1, CHECK "--min-samples 45000 --pool new base-2 new").out;
    assert_contains(out, "FAIL  min-samples 45000: 40000 samples (base-2)");
    expect_status(2, CHECK "--pool base-1 absent");
}

Test(gate, any_change_within_its_margin_is_noise)
{
    write_text("base", "app;a 5000\napp;b 5000\n");
    write_text("new", "app;a 5030\napp;b 4970\n");
    const char *out = expect_status(0, "diff --weight samples base new").out;
    assert_contains(out, "noise       a");
    assert_lacks(out, "small  ");
}

Test(gate, nothing_moves_between_unrelated_programs)
{
    write_text("base", "one;main;a 7000\none;main;b 2000\none;main;c 1000\n");
    write_text("new", "two;main;x 4280\ntwo;main;y 3000\ntwo;main;z 2720\n");
    const char *out = expect_status(0, "diff --weight samples base new").out;
    assert_contains(out, "real        x");
    assert_lacks(out, "moved");
}

Test(gate, a_caller_that_is_only_missing_has_not_moved)
{
    write_text("base", "app;main;work 10000\n");
    write_text("new", "app;work 10000\n");
    const char *out = expect_status(0, "diff --weight samples base new").out;
    assert_contains(out, "cut-stacks  main");
}
