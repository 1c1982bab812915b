#include "cli/scene.h"
#include "support/fixtures.h"

Test(cli_script, has_the_samples_of_every_event_in_the_layout_of_perf_script)
{
    struct builder scene = scene_begin();
    scene.cpu = 3;
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_UNNAMED}});
    scene_sample(&scene, (struct scene_sample){{IN_UNDESCRIBED}, .event = 1});
    scene_end(&scene);
    const char *path = scratch_path("subject");
    char *second = format_string("app       7 [003]     2.000000:         10 page-faults: \n"
                                 "\t          401208 undescribed+0x8 (%s)\n\n",
                                 path);
    char *both = format_string("app       7 [003]     1.000000:         10 cpu-clock: \n"
                               "\t          401240 [unknown] (%s)\n"
                               "\t          401048 outer+0x8 (%s)\n"
                               "\t          401001 _start+0x1 (%s)\n\n%s",
                               path, path, path, second);
    assert_prints("--format script", both);
    assert_prints("--format script --event page-faults", second);
    free(both);
    free(second);
}

Test(cli_script, shows_inlined_calls_and_lines_as_perf_does)
{
    const char *out = expect_status(0, DEMO "--format script --lines").out;
    assert_contains(out, " (inlined)\n  /tmp/fixture/demo.c:6\n\t");
    assert_contains(out, " (/tmp/fixture/demo)\n  /tmp/fixture/demo.c:11\n\t");
}

Test(cli_script, collapses_to_our_own_folded_output)
{
    assert_prints(DEMO "--format script | awk -f " SOURCE_ROOT
                       "/tests/cli/collapse.awk | LC_ALL=C sort",
                  expect_status(0, DEMO "--no-marks").out);
}

Test(cli_script, the_outcome_leaves_the_weight_readable)
{
    assert_prints(DEMO "--format script --show-outcome | awk -f " SOURCE_ROOT
                       "/tests/cli/collapse.awk | LC_ALL=C sort",
                  expect_status(0, DEMO "--no-marks").out);
}

Test(cli_script, with_lines_every_mapped_frame_is_followed_by_one)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_UNNAMED}});
    scene_sample(&scene, (struct scene_sample){.chain = {0x1234}});
    scene_end(&scene);
    const char *out = expect_status(0, "--format script --lines").out;
    assert_contains(out, "/subject)\n  ??:0\n\t          401001 _start+0x1 (");
    assert_contains(out, "/subject)\n  ??:0\n\n");
    assert_contains(out, " 1234 [unknown] ([unknown])\n\n");
}

static void write_two_events(void)
{
    struct builder scene = scene_begin();
    scene.cpu = 3;
    scene_sample(&scene, (struct scene_sample){{IN_OUTER, IN_LEAF}, .tid = 8});
    scene_sample(&scene, (struct scene_sample){{0x1234}, .event = 1});
    builder_write(&scene, "piped", CONTAINER_PIPE);
    scene_end(&scene);
}

Test(cli_script, fields_are_listed_added_and_dropped)
{
    write_two_events();
    assert_prints("script -i perf.data -F pid,tid,event --tid 8",
                  "      7/8         cpu-clock: \n");
    assert_prints("script -i perf.data -F comm,time --ns --reltime",
                  "              :8     0.000000000: \n             app     1.000000000: \n");
    assert_prints(
        "script -i perf.data -F +pid,-symoff -F -dso,-time,-event,-period --max-stack 2 --tid 8",
        ":8       7/8       [003] \n\t          4010c0 leaf\n\t          401048 outer\n\n");
    assert_prints("script -i perf.data -F tid --reltime --time 0.5,", "      7 \n");
    assert_prints("script -i perf.data -F tid --dsos subject", "      8 \n");
    assert_contains(expect_status(0, "script -i perf.data -F ip,dsoff").out, "/subject+0x1048)\n");
    assert_prints("script -i perf.data -GF ip,sym,dsoff --tid 7",
                  "             1234 [unknown] ([unknown])\n");
}

Test(cli_script, refuses_other_options_and_fields_by_name)
{
    write_two_events();
    assert_contains(expect_status(2, "script --show-task-events").err, "'--show-task-events'");
    assert_contains(expect_status(2, "script -i perf.data -F +brstack").err, "not 'brstack'");
    assert_contains(expect_status(2, "script -i perf.data -F comm,+pid").err, "with every field");
}

Test(cli_script, reads_a_pipe_as_perf_does_and_never_perf_data_in_its_place)
{
    write_two_events();
    const char *expected = expect_status(0, "script -i perf.data").out;
    struct command_result empty = run_command("true | " PROGRAM " script");
    cr_assert_eq(empty.status, 2);
    assert_contains(empty.err, "standard input: it is empty");
    cr_assert_str_eq(run_command(PROGRAM " script </dev/null").out, expected);
    cr_assert_str_eq(run_command("rm perf.data; cat piped | " PROGRAM " script").out, expected);
}

Test(cli_script, max_stack_counts_a_converted_chain_as_one)
{
    struct builder scene = scene_begin();
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_KERNEL, 0xffffffff81000040};
    const uint64_t return_address = IN_START;
    struct built_sample sample = {
        .in_kernel = true,
        .chain = chain,
        .chain_count = 2,
        .abi = SAMPLE_ABI_64,
        .stack = {(const uint8_t *)&return_address, sizeof return_address}};
    sample.registers[7] = 0x7ffe0000; /* sp */
    sample.registers[8] = IN_LEAF;
    scene_add(&scene, sample);
    scene_end(&scene);
    expect_status(0, "--format perf -o converted");
    assert_prints("script -i perf.data -F ip --max-stack 1",
                  "\n\tffffffff81000040\n\t          4010c0\n\n");
    assert_prints("script -i converted -F ip --max-stack 1", "\n\tffffffff81000040\n\n");
    assert_prints("script -i converted -F ip --max-stack 2",
                  "\n\tffffffff81000040\n\t          4010c0\n\n");
}

/* The frames that perf unwinds depend on its build; the first does not. */
Test(cli_script, prints_what_perf_script_prints)
{
    require_program("perf");
    static const char *const cases[] = {
        "-G",
        "-G --ns -F +pid",
        "-G --reltime -F -period,-dso",
        "-F comm,pid,time,event",
        "-F tid,period",
        "--no-inline --max-stack 1 -F comm,tid,ip,sym,dso",
        "-G -c demo --dsos demo",
    };
    const char *input = "-f --symfs " FIXTURES "/demo/root -i " DEMO_RECORDING;
    /* perf 6.5 changed its layout, and the fixture was recorded before that. */
    const char *alike = "| sed -E 's/^\\t *[0-9a-f]+//' | tr -s ' '";
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *perfs = run_command("perf script %s %s %s", input, cases[i], alike).out;
        cr_assert_str_not_empty(perfs, "%s", cases[i]);
        cr_assert_str_eq(run_command(PROGRAM " script %s %s %s", input, cases[i], alike).out,
                         perfs);
    }
}

Test(cli_script, follows_the_layout_of_the_perf_that_recorded)
{
    const char *out = expect_status(0, "script --header -F +srcline" DEMO).out;
    cr_assert(starts_with(out, "# ========\n# captured on    : "));
    assert_contains(out, "\n# perf version : 6.1.");
    assert_contains(out, "\n# event : name = cpu-clock:u, \n");
    assert_contains(out, "\n\t            1");
    assert_contains(out, " (/tmp/fixture/demo)\n  demo.c:11\n\t");
}
