/* `perf-unwind record`, with the script beside this file for perf. It needs no privileges. */
#include "cli/scene.h"
#include "support/fixtures.h"

#include <signal.h>

#define ENVIRONMENT "env PATH=" SOURCE_ROOT "/tests/recorder:\"$PATH\" HOME=\"$PWD\" "
#define RECORD ENVIRONMENT PROGRAM " record "
#define STACKS "app;_start;outer;leaf 30\n"

static void write_stream(unsigned samples)
{
    struct builder scene = scene_begin();
    /* The scene's program has no build id, which the cache needs. */
    run_command("cc -nostdlib -static -Wl,--build-id=0x%040d,-Ttext=%#x,-z,max-page-size=4096,"
                "-z,separate-code " SOURCE_ROOT "/tests/cli/subject.S -o subject",
                12, TEXT);
    for (unsigned i = 0; i < samples; i++) {
        scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
        builder_end_round(&scene);
    }
    builder_write(&scene, "stream", CONTAINER_PIPE);
    builder_free(&scene);
}

static void set_up(void)
{
    write_stream(3);
}

TestSuite(record, .init = set_up, .timeout = 120);

static struct command_result record(int status, const char *arguments)
{
    /* The shell that reports a signal must be the one whose messages are kept. */
    struct command_result result = run_command(RECORD "%s; exit $?", arguments);
    cr_assert_eq(result.status, status, "%s gave %d:\n%s", arguments, result.status, result.err);
    return result;
}

/* perf's options in the last call. */
static const char *options_for(const char *arguments)
{
    record(0, arguments);
    return run_command("tail -1 calls | sed 's/ -- .*/ /'").out;
}

/* Waits until every process in ./pids has ended. */
static void assert_nothing_is_left(void)
{
    const char *left =
        run_command("for i in $(seq 300); do left=$(sed 's|.*|/proc/&/status|' pids | "
                    "xargs grep -s '^State:.[^Z]'); [ \"$left\" ] || break; sleep .1; done; "
                    "printf %%s \"$left\"")
            .out;
    cr_assert_str_empty(left, "%s", left);
}

Test(record, writes_a_private_file_of_chains_and_ends_with_the_summary)
{
    cr_assert_str_eq(record(0, "true").err,
                     "a warning\nperf.data: 3 samples of cpu-clock, 100.0% complete\n");
    assert_prints("", STACKS);
    cr_assert_str_eq(run_command("stat -c %%a perf.data").out, "600\n");
    size_t size;
    read_file(scratch_path("perf.data"), &size);
    cr_assert_lt(size, 3 * SCENE_DUMP);
}

Test(record, asks_for_whole_stacks_unless_told_otherwise)
{
    const char *options = options_for("true");
    assert_contains(options, "record -e cpu-clock -F 999 --call-graph dwarf,65528 -k mono -m ");
    assert_contains(options, " -o - ");
    assert_contains(options, " -p ");
    assert_contains(options_for("-e cycles:P -c9 --call-graph fp -kraw -m8 -d true"),
                    "record -e cycles:P -c 9 --call-graph fp -k raw -m 8 -d --buildid-mmap -o - ");
    assert_contains(options_for("-e cycles:u --call-graph=dwarf true"), "dwarf,65528 -F 999 ");
    assert_lacks(options_for("-e cycles:u,sched:sched_switch true"), "-F");
    assert_lacks(options_for("-a true"), " -p ");
    assert_contains(options_for("-u me true -F 5"), "-u me -e cpu-clock -F 999 ");
}

Test(record, takes_the_line_of_cargo_flamegraph)
{
    const char *options = options_for("-F 997 --call-graph dwarf,64000 -g -z=3 -o my.data true -z");
    assert_contains(options, "record -F 997 --call-graph dwarf,64000 -o - -e cpu-clock -k mono ");
    assert_prints("my.data", STACKS);
}

Test(record, wall_time_asks_for_switches_and_their_stacks)
{
    assert_contains(options_for("--wall --stitch true"),
                    "record -e cpu-clock -F 999 --switch-events -e context-switches/period=1,");
    write_text("refusals", "!--user-callchains|perf_event_paranoid setting is 2\n");
    const char *options = options_for("--wall true");
    assert_contains(options, " --switch-events ");
    assert_lacks(options, "context-switches");
    assert_contains(record(0, "--wall true").err, "how long threads wait, but not where");
}

Test(record, wall_time_adds_a_clock_if_no_event_is_one)
{
    assert_contains(options_for("--wall -e page-faults -c 1 true"), " -e cpu-clock/freq=999,");
    assert_contains(options_for("--wall -e bus-cycles,clk:clk_enable true"), " -e cpu-clock/");
    assert_lacks(options_for("--wall -e page-faults,cycles:u true"), "cpu-clock");
    assert_lacks(options_for("--wall -e cpu_core/cpu-cycles/ -e faults true"), "cpu-clock");
}

Test(record, gives_up_what_perf_refuses_and_runs_the_command_once)
{
    write_text("refusals", "--control|Error: unknown option `control'\n"
                           "--buildid-mmap|Failed: no support to record build id in mmap events\n"
                           "!--user-callchains|perf_event_paranoid setting is 2\n"
                           "-m|Permission error mapping pages.\n");
    struct command_result result = record(0, "echo ran");
    cr_assert_str_eq(result.out, "ran\n");
    assert_lacks(result.err, "rror");
    cr_assert_str_eq(run_command("wc -l <calls").out, "5\n");
    assert_prints("", STACKS);
}

Test(record, a_refusal_gets_the_way_out_and_changes_nothing)
{
    write_text("perf.data", "earlier");
    write_text("refusals", "record|perf_event_paranoid setting is 3; see perf_event_mlock_kb\n");
    struct command_result result = record(255, "echo ran");
    assert_contains(result.err, "setting is 3");
    assert_contains(result.err, "sudo sysctl kernel.perf_event_paranoid=1");
    cr_assert_str_empty(result.out);
    cr_assert_str_eq(read_file(scratch_path("perf.data"), NULL), "earlier");
}

Test(record, tries_again_if_a_thread_exits_while_perf_attaches)
{
    write_text("refusals", "record|The sys_perf_event_open() syscall returned with 3 (No such "
                           "process) for event (cpu-clock).\n");
    assert_contains(record(255, "-u games echo ran").err, "No such process");
    cr_assert_str_eq(run_command("wc -l <calls").out, "11\n");
}

Test(record, a_perf_that_gives_up_after_starting_its_stream_has_failed)
{
    write_text("gives-up", "");
    assert_contains(record(255, "true").err, "perf record failed with status 255; if it gave no");
}

Test(record, says_what_cannot_be_run_or_written)
{
    struct command_result result = run_command("PATH=/nowhere " PROGRAM " record /bin/echo ran");
    cr_assert(result.status == 2 && !result.out[0]);
    assert_contains(result.err, "cannot run perf: No such file or directory; install it");
    assert_contains(record(255, "./absent").err, "./absent: cannot run it: No such file");
    result = record(2, "-o absent/perf.data echo ran");
    assert_contains(result.err, "absent/perf.data: cannot write");
    cr_assert_str_empty(result.out);
    assert_contains(record(2, "--switch-output=1s true").err, "--switch-output needs perf to");
    assert_nothing_is_left();
}

Test(record, the_command_has_its_streams_arguments_and_status)
{
    write_text("input", "in\n");
    struct command_result result =
        record(7, "-q sh -c 'cat; echo \"$0\" >&2; exit 7' --help <input");
    cr_assert_str_eq(result.out, "in\n");
    cr_assert_str_eq(result.err, "--help\n");
    record(128 + SIGUSR1, "sh -c 'kill -USR1 $$'");
    assert_prints("", STACKS);
}

Test(record, the_command_inherits_nothing_of_ours)
{
    /* glibc takes signal 33 for itself in any process that starts a thread, as a sanitizer does. */
    write_text("probe", "ls /proc/self/fd; ulimit -l; grep '^Sig[BI]' /proc/self/status | while "
                        "read -r name mask; do echo $name $((0x$mask & ~(1 << 32))); done");
    cr_assert_str_eq(record(0, "sh probe").out, run_command("sh probe").out);
}

Test(record, can_write_to_a_pipe_which_the_command_then_leaves_alone)
{
    struct command_result result = record(0, "-o - echo ran | " PROGRAM " -");
    cr_assert_str_eq(result.out, STACKS);
    assert_contains(result.err, "ran\n");
}

Test(record, keeps_the_earlier_file_as_perf_does)
{
    write_text("perf.data.old", "earliest");
    write_text("perf.data", "earlier");
    record(0, "true");
    cr_assert_str_eq(read_file(scratch_path("perf.data.old"), NULL), "earlier");
    assert_prints("", STACKS);
}

Test(record, sets_aside_no_program_argument_or_folder)
{
    write_text("job", "true");
    run_command("mkdir folder");
    assert_contains(record(2, "-o subject true").err, "would overwrite a program");
    assert_contains(record(2, "-o ./job sh job").err, "would overwrite an input");
    assert_contains(record(2, "-o folder true").err, "is a folder");
    cr_assert_str_empty(run_command("ls -d *.old").out);
    record(0, "true");
    record(0, "echo perf.data");
    run_command("cp perf.data folder/data");
    record(0, "-o folder true");
    record(0, "-o /dev/null cat /dev/null");
}

Test(record, a_signal_ends_the_command_and_leaves_a_whole_file)
{
    static const char *const signals[] = {"INT", "TERM", "HUP"};
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct command_result result = run_command(
            ENVIRONMENT "env --default-signal " PROGRAM
                        " record sh -c 'echo $$ >>pids; kill -%s $PPID; exec sleep 100'; exit $?",
            signals[i]);
        cr_assert_eq(result.status, 128 + SIGTERM);
        assert_contains(result.err, "3 samples");
        assert_prints("", STACKS);
        assert_nothing_is_left();
    }
}

Test(record, without_a_command_it_records_until_it_is_interrupted)
{
    struct command_result result = run_command(
        RECORD "-p 1 & until [ -e perf.data ]; do sleep .02; done; kill -INT $!; wait $!");
    cr_assert_eq(result.status, 128 + SIGINT, "%s", result.err);
    assert_prints("", STACKS);
}

Test(record, a_crash_leaves_a_readable_file_and_no_process)
{
    write_stream(20000);
    write_text("crash", "echo $$ >>pids\n"
                        "until " PROGRAM " -q 2>&1 | grep -q leaf; do sleep .05; done\n"
                        "kill -KILL $PPID; exec sleep 100");
    record(128 + SIGKILL, "sh crash");
    assert_nothing_is_left();
    assert_contains(run_command(PROGRAM).out, "app;_start;outer;leaf ");
}

Test(record, a_full_disk_leaves_a_readable_file_and_no_process)
{
    write_stream(20000);
    struct command_result result =
        run_command("prlimit --fsize=1000000 " RECORD "sh -c 'echo $$ >>pids; exec sleep 100'");
    cr_assert_eq(result.status, 2, "%s", result.err);
    assert_contains(result.err, "perf.data: cannot write");
    assert_nothing_is_left();
    assert_contains(run_command(PROGRAM).out, "app;_start;outer;leaf ");
}

Test(record, the_file_outlives_a_program_that_is_overwritten)
{
    record(0, "-N true");
    cr_assert_neq(run_command("test -e .debug").status, 0);
    record(0, "true");
    run_command("cat " DEMO_PROGRAM " >subject");
    assert_prints("--buildid-dir .debug", STACKS);
}

Test(record, a_cache_that_cannot_be_written_costs_only_a_warning)
{
    write_text(".debug", "");
    assert_contains(record(0, "true").err, "into this build-id cache");
    assert_prints("", STACKS);
}
