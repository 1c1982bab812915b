/* `perf-unwind record` with the real perf, where this user may record. */
#include "support/profiles.h"

#include <unistd.h>

#define RECORD "HOME=\"$PWD\" " PROGRAM " record "
#define WHOLE_STACK ";main;hold_secret;work "

static void set_up(void)
{
    require_program("perf");
    require_program("cc");
    if (run_command("perf record -e cpu-clock:u -o - true >/dev/null").status != 0)
        cr_skip_test("perf may not record here");
    cr_assert_eq(
        run_command("cc -Wl,--build-id " SOURCE_ROOT "/tests/recorder/deep.c -o deep").status, 0);
}

TestSuite(real_perf, .init = set_up, .timeout = 120);

static void expect_whole_stacks(struct command_result result, int status)
{
    cr_assert_eq(result.status, status, "%d: %s", result.status, result.err);
    assert_lacks(result.err, "stack-limit");
    assert_contains(expect_status(0, "--buildid-dir .debug").out, WHOLE_STACK);
}

Test(real_perf, deep_stacks_are_whole_and_their_contents_stay_out_of_the_file)
{
    expect_whole_stacks(run_command("SECRET=swordfish " RECORD "./deep"), 0);
    cr_assert_eq(run_command("grep -q swordfish perf.data").status, 1);
    assert_lacks(expect_status(0, "").out, "perf-unwind");
}

Test(real_perf, perf_reads_the_stacks_and_the_cache_which_outlives_the_program)
{
    struct command_result result = run_command(RECORD "./deep");
    assert_contains(run_command("perf script -i perf.data").out, " __libc_start_main");
    assert_contains(run_command("HOME=\"$PWD\" perf buildid-cache --list").out, "/deep\n");
    run_command("rm deep");
    expect_whole_stacks(result, 0);
}

Test(real_perf, two_builds_at_one_path_are_both_named)
{
    run_command("cc -Wl,--build-id -Dwork=other_work " SOURCE_ROOT
                "/tests/recorder/deep.c -o next");
    expect_whole_stacks(run_command(RECORD "sh -c './deep; sleep 1; mv next deep; ./deep'"), 0);
    assert_contains(expect_status(0, "--buildid-dir .debug").out, ";hold_secret;other_work ");
}

Test(real_perf, the_command_keeps_its_output_and_status)
{
    struct command_result result = run_command("echo in | " RECORD "sh -c 'cat; ./deep; exit 9'");
    cr_assert_str_eq(result.out, "in\n");
    expect_whole_stacks(result, 9);
}

/* As a terminal does it, to the whole process group. */
Test(real_perf, an_interrupt_leaves_a_whole_file)
{
    struct command_result result =
        run_command("HOME=\"$PWD\" setsid -w " PROGRAM
                    " record sh -c './deep; kill -INT 0; sleep 100'; exit $?");
    cr_assert_neq(result.status, 0);
    expect_whole_stacks(result, result.status);
}

static void expect_cargo_to_get_stacks(struct command_result result)
{
    expect_whole_stacks(result, 0);
    assert_contains(expect_status(0, "script --force -i perf.data").out, " hold_secret+0x");
    assert_contains(expect_status(0, "script --force --no-inline -i perf.data | awk -f " SOURCE_ROOT
                                     "/tests/cli/collapse.awk")
                        .out,
                    WHOLE_STACK);
}

Test(real_perf, takes_both_lines_of_cargo_flamegraph)
{
#define CARGO RECORD "-F 997 --call-graph dwarf,64000 -g -z=3 -o perf.data "
    expect_cargo_to_get_stacks(run_command(CARGO "./deep"));
    expect_cargo_to_get_stacks(
        run_command("rm perf.data; (until [ -e perf.data ]; do sleep .05; done; "
                    "sleep .5; exec ./deep) & " CARGO "-p $!"));
}

Test(real_perf, a_command_line_of_any_length_works)
{
    expect_whole_stacks(run_command(RECORD "./deep $(seq 5000)"), 0);
}

Test(real_perf, a_plain_user_needs_no_option)
{
#define AS_PLAIN_USER "setpriv --reuid=65534 --regid=65534 --clear-groups "
    const char *plain = geteuid() == 0 ? AS_PLAIN_USER : "";
    run_command("chmod 777 .; cp " PROGRAM " .");
    if (run_command("%sperf record -e cpu-clock:u -o - true >/dev/null", plain).status != 0)
        cr_skip_test("perf may not record here for a plain user");
    expect_whole_stacks(run_command("HOME=\"$PWD\" %s./perf-unwind record --wall ./deep", plain),
                        0);
}

static void require_x86_64(void)
{
    if (run_command("test $(uname -m) = x86_64").status != 0)
        cr_skip_test("its JIT makes x86-64 code");
}

Test(real_perf, captured_code_outweighs_an_old_return_address_where_frames_are_promised)
{
    require_x86_64();
    struct command_result result =
        run_command("cc " SOURCE_ROOT "/tests/recorder/stale_top.c -o node && " RECORD "./node");
    cr_assert_eq(result.status, 0, "%s", result.err);
    assert_contains(expect_status(0, "").out, ";main;[perf-");
}

/* The folded stacks of jit.c, read once its own files are gone. */
static const char *record_jit(const char *naming)
{
    require_x86_64();
    struct command_result result =
        run_command("cc " SOURCE_ROOT "/tests/recorder/jit.c -o jit && map=$(" RECORD
                    "./jit %s) && rm -f $map jit-*.dump",
                    naming);
    cr_assert_eq(result.status, 0, "%s", result.err);
    const char *stacks = expect_status(0, "").out;
    assert_contains(stacks, ";main;made_0;called_0;spin ");
    assert_lacks(stacks, "made_0;called_1");
    assert_lacks(stacks, "made_1;called_0");
    return stacks;
}

Test(real_perf, jit_code_without_frames_is_unwound_and_named_by_when_its_map_grew)
{
    assert_contains(record_jit("map"), ";main;made_1;called_1;spin ");
}

Test(real_perf, a_jitdump_that_is_written_at_exit_names_each_sample_by_its_time)
{
    assert_contains(record_jit("whole"), ";main;made_1;called_1;spin ");
    assert_contains(record_jit("twin"), ";main;made_1;called_1;spin ");
}

Test(real_perf, past_the_tear_of_a_jitdump_a_name_holds_while_its_code_is_in_memory)
{
    assert_contains(record_jit("torn"), ";main;[perf-");
}
