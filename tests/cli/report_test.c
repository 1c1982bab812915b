#include "cli/scene.h"
#include "support/fixtures.h"

#include <jansson.h>

static json_t *report_json(const char *arguments)
{
    json_t *report = json_loads(expect_status(0, arguments).out, 0, NULL);
    cr_assert_not_null(report);
    return report;
}

static void write_stacks(void)
{
    write_text("stacks", "app;main;parse;lex;peek_[i] 40\n"
                         "app;main;parse;parse;list;parse;lex 20\n"
                         "app;main;emit 30\n"
                         "app;[truncated: stack-limit];list;parse 10\n");
}

Test(cli_report, ranks_functions_with_recursion_once_and_says_what_cut_stacks_may_hide)
{
    write_stacks();
    assert_prints("report --top 4 stacks",
                  "stacks: a weight of 100, 10.00% in cut stacks\n\n"
                  "By self share\n"
                  "     self  inclusive     hidden  function\n"
                  "   60.00%     60.00%     10.00%  lex\n"
                  "   30.00%     30.00%     10.00%  emit\n"
                  "   10.00%     70.00%      0.00%  parse\n"
                  "    0.00%     90.00%     10.00%  main\n"
                  "  and 2 more; --top 0 lists all\n\n"
                  "By inclusive share\n"
                  "     self  inclusive     hidden  function\n"
                  "    0.00%     90.00%     10.00%  main\n"
                  "   10.00%     70.00%      0.00%  parse\n"
                  "   60.00%     60.00%     10.00%  lex\n"
                  "    0.00%     40.00%     10.00%  peek (inlined)\n"
                  "  and 2 more; --top 0 lists all\n\n"
                  "hidden: the most that cut stacks could add to the inclusive share\n");
}

Test(cli_report, a_tree_counts_each_stack_once_in_a_branch)
{
    write_stacks();
    assert_contains(expect_status(0, "report --callers parse stacks").out,
                    "   70.00%    100.00%  parse\n"
                    "   60.00%     85.71%    main\n"
                    "   30.00%     42.86%    list\n"
                    "   20.00%     28.57%      parse (recursion)\n"
                    "   10.00%     14.29%      [truncated: stack-limit]\n");
    assert_contains(expect_status(0, "report --callees main stacks").out,
                    "   90.00%    100.00%  main (cut stacks may hide 10.00% more)\n"
                    "   60.00%     66.67%    parse\n"
                    "   40.00%     44.44%      lex\n"
                    "   40.00%     44.44%        peek\n"
                    "   20.00%     22.22%      list\n"
                    "   20.00%     22.22%        parse (recursion)\n"
                    "   30.00%     33.33%    emit\n");
    assert_lacks(expect_status(0, "report --callees main --depth 1 stacks").out, "lex");
    assert_lacks(expect_status(0, "report --callees main --min-share 30 stacks").out, "list");
}

Test(cli_report, finds_a_function_by_its_name_or_a_part_or_as_a_variant)
{
    write_text("stacks", "app;a;__memmove_avx_unaligned_erms 6\napp;b;memcpy 3\napp;c;memcpy2 1\n");
    const char *out = expect_status(0, "report --callers memcpy stacks").out;
    assert_contains(out, "  a\n\n   of all      of it  callers\n   30.00%    100.00%  memcpy\n");
    assert_lacks(out, "memcpy2");
    assert_contains(expect_status(0, "report --callers emcp --top 1 stacks").out, "1 more");
    assert_contains(expect_status(2, "report --callers app stacks").err, "no sampled function");
    assert_contains(expect_status(2, "report --callers a --by cpu stacks").err, "give one of");
}

Test(cli_report, ranks_threads_processes_cpus_and_libraries)
{
    struct builder scene = scene_begin();
    builder_fork(&scene, 3, (struct task_record){SCENE_PID, 8, SCENE_PID, SCENE_PID, false});
    builder_comm(&scene, 4, (struct comm_record){SCENE_PID, 8, "worker", false});
    builder_fork(&scene, 5, (struct task_record){9, 9, SCENE_PID, SCENE_PID, false});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}, .tid = 8});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}, .pid = 9});
    scene.cpu = 2;
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}, .tid = 8});
    scene_end(&scene);
    assert_contains(expect_status(0, "report --by thread").out,
                    "   50.00%  worker  7/8\n   25.00%  app  7/7\n   25.00%  app  9/9\n");
    assert_contains(expect_status(0, "report --by process").out,
                    "   75.00%  app  7\n   25.00%  app  9\n");
    assert_contains(expect_status(0, "report --by cpu").out, "   75.00%  0\n   25.00%  2\n");
    assert_contains(expect_status(0, "report --by library").out, "  100.00%    100.00%  /");
    expect_status(0, "--format pprof --root cpu -o saved");
    assert_contains(expect_status(0, "report --by cpu saved").out, "   75.00%  0\n   25.00%  2\n");
}

Test(cli_report, refuses_a_view_that_the_input_cannot_give)
{
    write_stacks();
    assert_contains(expect_status(2, "report --by library stacks").err, "or a pprof file");
    assert_contains(expect_status(2, "report --by process stacks").err, "or a pprof file");
    assert_contains(expect_status(2, "report --by cpu stacks").err, "--sample-cpu");
    assert_contains(expect_status(2, "report --by line stacks").err, "built with -g");
    assert_contains(expect_status(0, "report --by thread stacks").out, "100.00%  app\n");
}

Test(cli_report, groups_unnamed_code_by_function_in_recordings_and_saved_profiles)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_UNNAMED}});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_UNNAMED + 1}});
    scene_add(&scene, (struct built_sample){.ip = IN_UNNAMED + 1});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_UNNAMED + 0x20}});
    scene_end(&scene);
    expect_status(0, "--format pprof -o saved");
    const char *row = "   75.00%     75.00%     25.00%  [subject+0x401240]\n";
    assert_contains(expect_status(0, "report").out, row);
    assert_contains(expect_status(0, "report saved").out, row);
    assert_contains(expect_status(0, "--format html").out, "[subject+0x401240]");
    assert_contains(expect_status(0, "--addresses").out, ";[subject <1260>] 10\n");
    assert_prints("--addresses saved", expect_status(0, "--addresses").out);
    assert_lacks(expect_status(0, "saved").out, "+0x");
}

Test(cli_report, lines_add_up_and_name_the_innermost_function)
{
    json_t *report = report_json("report --by line --json" DEMO);
    json_int_t sum = 0;
    bool has_inlined_line = false;
    size_t index;
    json_t *row;
    json_array_foreach(json_object_get(report, "rows"), index, row)
    {
        json_int_t self = json_integer_value(json_object_get(row, "self"));
        sum += self;
        has_inlined_line |= self && json_is_true(json_object_get(row, "inlined")) &&
                            json_integer_value(json_object_get(row, "line")) == 6;
    }
    cr_assert_eq(sum, json_integer_value(json_object_get(report, "weight")));
    cr_assert(has_inlined_line);
    json_decref(report);
}

Test(cli_report, is_the_same_for_any_number_of_threads)
{
    write_random_recording("perf.data", 5, 3000);
    assert_prints("report --json -j 4", expect_status(0, "report --json -j 1").out);
}

Test(cli_report, self_shares_are_those_of_perf_report)
{
    require_program("perf");
    json_t *report = report_json("report --json" DEMO);
    const char *perfs = run_command("perf report -f --stdio --no-children -g none --sort sym "
                                    "--symfs " FIXTURES "/demo/root -i " DEMO_RECORDING)
                            .out;
    size_t index;
    json_t *row;
    json_array_foreach(json_object_get(report, "rows"), index, row)
    {
        double share = json_real_value(json_object_get(row, "self_percent"));
        char line[128];
        snprintf(line, sizeof line, " %.2f%%  [.] %s", share,
                 json_string_value(json_object_get(row, "function")));
        if (share > 0 || index == 0)
            assert_contains(perfs, line);
    }
    json_decref(report);
}

/* pprof lists a function's callers above it, one to a line: "WEIGHT SHARE% |   NAME". */
Test(cli_report, callers_are_those_of_pprof)
{
    require_program("go");
    write_stacks();
    expect_status(0, "--format pprof -o saved stacks");
    const char *peeked = run_command("go tool pprof -peek '^parse$' saved | "
                                     "awk '/\\| parse$/ { exit } /%% \\|   / { print $4, $1 }'")
                             .out;
    json_t *report = report_json("report --json --callers parse saved");
    json_t *tree = json_array_get(json_object_get(report, "trees"), 0);
    struct text ours = {0};
    size_t index;
    json_t *caller;
    json_array_foreach(json_object_get(tree, "callers"), index, caller)
        text_printf(&ours, "%s %lld\n", json_string_value(json_object_get(caller, "function")),
                    json_integer_value(json_object_get(caller, "weight")));
    cr_assert_eq(index, 2);
    cr_assert_str_eq(text_string(&ours), peeked);
    array_free(&ours);
    json_decref(report);
}
