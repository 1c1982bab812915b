/* Where output may go, and what it must leave alone. */
#include "support/fixtures.h"
#include "support/profiles.h"

#include <unistd.h>

#define FOLDED "app;main 1000\n"

Test(cli_outputs, no_output_replaces_an_input)
{
    write_text("base", FOLDED);
    write_text("new", FOLDED);
    write_text("rules", "misspelt = 1\nbaseline = bas?\n");
    write_text("symbols", "ffffffff81000000 T _text\n");
    write_text("perf-12.map", "1000 10 f\n");
    run_command("ln -s base link; cp " DEMO_PROGRAM " program; mkdir -p parts/kcore_dir; "
                "cp " DEMO_RECORDING " parts/data; cp new parts/data.0; ln -s parts/data.0 part; "
                "cp symbols parts/kcore_dir/kallsyms");
    static const char *const cases[] = {
        "-o base new base",
        "-o link base",
        "-o base - < base",
        "diff -o base base new",
        "diff base new -o ./new",
        "check --baseline base --junit base new",
        "check --junit base --unknown --baseline base new",
        "check --rules rules --markdown rules new",
        "check --rules rules -o base new",
        "stats -o symbols --kallsyms symbols" DEMO,
        "explain --sample 0 -o program" DEMO,
        "-o perf-12.map" DEMO,
        "-o parts/data.0 parts",
        "-o parts/data.1 parts",
        "-o part parts",
        "-o parts/kcore_dir/kallsyms parts",
    };
    const char *list = "find . -type f | sort | xargs cksum";
    const char *before = run_command("%s", list).out;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(expect_status(2, cases[i]).err, " would overwrite ");
        cr_assert_str_eq(run_command("%s", list).out, before, "%s", cases[i]);
    }
    expect_status(0, "-o parts/stacks base");
    expect_status(0, "-o new base");
}

Test(cli_outputs, every_failure_of_a_check_rewrites_its_reports)
{
    write_text("new", FOLDED);
    write_text("rules", "baseline = absent/*\n");
    static const char *const cases[][2] = {
        {"--rules rules", "no file matches"},
        {"--rules absent", "No such file"},
        {"--max-lost lots", "takes a percentage"},
        {"--unknown -xq", "unrecognized option"},
        {"--max-lost 1 --symfs absent", "No such file"},
        {"--max-lost 1 absent", "cannot read it"},
        {"", "no rule to check"},
    };
    static const char *const reports[] = {"xml", "md", "json"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_command("echo passed | tee xml md json");
        struct command_result result = run_command(
            PROGRAM " check %s --junit xml --markdown md --json -o json new", cases[i][0]);
        cr_assert_eq(result.status, 2, "%s", cases[i][0]);
        for (size_t j = 0; j < COUNT_OF(reports); j++)
            assert_contains(read_file(scratch_path(reports[j]), NULL), cases[i][1]);
        assert_contains(read_file(scratch_path("xml"), NULL), "errors=\"1\"");
    }
}

Test(cli_outputs, a_check_that_is_killed_leaves_a_failed_report)
{
    /* Opening the pipe returns once the program reads its input. */
    run_command("echo passed > xml; mkfifo pipe; " PROGRAM " check --max-lost 1 --junit xml pipe & "
                "exec 3> pipe; kill -KILL $!; wait");
    assert_contains(read_file(scratch_path("xml"), NULL), "the check did not finish");
}

Test(cli_outputs, a_descriptor_is_written_where_it_stands)
{
    write_text("in", FOLDED);
    run_command("ln -s /dev/fd/3 link");
    static const char *const names[] = {"/dev/fd/1", "/proc/self/fd/3", "/dev/stdout", "link"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        run_command("{ echo before; " PROGRAM " in -o %s 3>&1; echo after; } > log", names[i]);
        cr_assert_str_eq(read_file(scratch_path("log"), NULL), "before\n" FOLDED "after\n");
    }
    assert_contains(expect_status(2, "in -o /dev/fd/99").err, "cannot write: Bad file descriptor");
}

Test(cli_outputs, a_link_to_a_file_that_does_not_exist_yet_is_followed)
{
    write_text("in", FOLDED);
    const char *out =
        run_command("mkdir d; ln -s real d/link; " PROGRAM " in -o d/link; cat d/real").out;
    cr_assert_str_eq(out, FOLDED);
}

Test(cli_outputs, a_closed_standard_stream_is_never_taken_for_the_output)
{
    run_command("head -c 9000 " DEMO_RECORDING " > cut");
    const char *expected = expect_status(3, "cut").out;
    expect_status(3, "cut -o out 2>&-");
    cr_assert_str_eq(read_file(scratch_path("out"), NULL), expected);
    assert_contains(expect_status(2, DEMO ">&-").err, "standard output: cannot write");
}

Test(cli_outputs, a_writable_file_in_a_read_only_folder_is_written)
{
    write_text("in", FOLDED);
    const char *as_user = geteuid() == 0 ? "setpriv --bounding-set -dac_override" : "";
    struct command_result result =
        run_command("mkdir d; echo 'longer than the new contents' > d/out; chmod 555 d; as='%s'; "
                    "$as touch d/probe; $as " PROGRAM " absent -o d/out; cat d/out; "
                    "$as " PROGRAM " in -o d/out; cat d/out; ls d; chmod 755 d",
                    as_user);
    cr_assert_str_eq(result.out, "longer than the new contents\n" FOLDED "out\n", "%s", result.err);
}

Test(cli_outputs, a_file_that_is_a_mount_point_is_written)
{
    write_text("in", FOLDED);
    if (run_command("touch real out; unshare -rm mount --bind real out").status != 0)
        cr_skip_test("needs a mount namespace");
    struct command_result result = run_command(
        "unshare -rm sh -c 'mount --bind real out && " PROGRAM " in -o out' && cat real; ls");
    cr_assert_str_eq(result.out, FOLDED "in\nout\nreal\n", "%s", result.err);
}

Test(cli_outputs, usage_errors_hold_no_terminal_escapes)
{
    static const char *const cases[] = {
        "--format $e",          "--$e",          "-$e",     "--symfs $e",
        "check --max-share $e", "diff --top $e", "--pid $e"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command_result result =
            run_command("e=$(printf '\\033c'); " PROGRAM " %s", cases[i]);
        cr_assert_eq(result.status, 2);
        assert_contains(result.err, "\\x1b");
        assert_lacks(result.err, "\033");
    }
}
