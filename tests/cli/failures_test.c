/* Messages and exit statuses, and what happens around the output: files, pipes and signals. */
#include "perfdata/reading.h"
#include "support/fixtures.h"
#include "support/profiles.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

Test(cli_failures, bad_usage_and_unusable_input_say_what_to_do)
{
    write_text("empty", "");
    write_text("letter", "Dear reader,\n");
    run_command("mkdir folder; cp " DEMO_RECORDING " demo");
    expect_status(0, "demo --format pprof -o saved");
    static const char *const cases[][2] = {
        {"", "perf.data: cannot read it: No such file or directory; name a recording"},
        {"empty", "empty: it is empty"},
        {"letter", "letter: not a recording"},
        {"stats letter", "letter: not a perf recording"},
        {"stats saved", "saved profiles hold only sums"},
        {"explain --sample 0 saved", "saved profiles hold only sums"},
        {"--format script saved", "saved profiles hold only sums"},
        {"folder", "folder: this directory is not a recording"},
        {"--frobnicate", "--help"},
        {"-j 1 stats demo", "the command comes first: perf-unwind stats"},
        {"--format svg", "--format takes folded|script|pprof|html|perf, not 'svg'"},
        {"--weight time", "--weight takes period|samples"},
        {"-j 0", "-j takes a whole number from 1 to"},
        {"--stack-limit 8k", "--stack-limit takes a whole number, not '8k'"},
        {"--pid app", "--pid: 'app' is not a list of ids"},
        {"--time 2,1", "--time: '2,1' is not a time range"},
        {"--symfs absent", "--symfs absent: No such file"},
        {"--kallsyms folder", "--kallsyms folder: it must be a file"},
        {"explain demo", "give --sample N"},
        {"explain --sample 0 demo demo", "give one recording"},
        {"demo -o absent/out", "absent/out: cannot write"},
        {"-o demo", "-o demo would overwrite a recording"},
        {"check --min-samples 1 --junit demo", "--junit demo would overwrite a recording"},
        {"check --min-samples 1 --markdown demo", "--markdown demo would overwrite a recording"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command_result result = expect_status(2, cases[i][0]);
        assert_contains(result.err, cases[i][1]);
        cr_assert_str_empty(result.out, "%s", cases[i][0]);
    }
    assert_contains(expect_status(0, "--help").out, "Exit status:");
    assert_contains(expect_status(0, "stats --help").out, "Usage: perf-unwind stats ");
    assert_contains(expect_status(0, "--version").out, "perf-unwind " PERF_UNWIND_VERSION);
}

Test(cli_failures, an_unreadable_recording_is_named)
{
    run_command("cp " DEMO_RECORDING " locked; chmod 0 locked");
    struct command_result result = run_command("%s" PROGRAM " locked", without_privileges());
    cr_assert_eq(result.status, 2);
    assert_contains(result.err, "locked: cannot read it: Permission denied");
}

Test(cli_failures, a_recording_without_dumps_is_folded_and_says_how_to_record)
{
    write_random_recording("perf.data", 1, 10);
    struct command_result result = expect_status(0, "");
    cr_assert_str_not_empty(result.out);
    assert_contains(result.err, "perf record --call-graph dwarf -- COMMAND\n");
    assert_lacks(result.err, "% complete");
}

Test(cli_failures, a_batch_writes_what_it_could_read_and_exits_with_the_worst_status)
{
    struct builder builder = build_workload(2, 64, false, true);
    builder_write(&builder, "whole", CONTAINER_FILE);
    builder_write(&builder, "killed", CONTAINER_KILLED);
    builder_free(&builder);
    const char *twice = expect_status(0, "whole whole").out;
    cr_assert_str_eq(expect_status(3, "killed whole").out, twice);
    cr_assert_str_eq(expect_status(2, "killed absent whole").out, twice);
    assert_contains(expect_status(2, "stats absent whole").out, "whole: 48 samples");
    assert_contains(expect_status(3, "stats --json killed").out, "\"damage\": \"killed: ");
    assert_contains(expect_status(2, "absent whole -o out").err, "out: left as it was");
    expect_status(3, "killed whole -o out");
    cr_assert_str_eq(read_file(scratch_path("out"), NULL), twice);
}

Test(cli_failures, the_output_file_is_left_as_it_was_on_status_2)
{
    write_text("out", "before\n");
    static const char *const commands[] = {
        PROGRAM " absent",
        PROGRAM DEMO "absent",
        PROGRAM DEMO "absent --format script",
        PROGRAM " stats" DEMO "--event absent",
        PROGRAM " explain --sample 99999" DEMO,
        "ulimit -f 1; " PROGRAM DEMO "--format script",
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        cr_assert_eq(run_command("%s -o out", commands[i]).status, 2, "%s", commands[i]);
        cr_assert_str_eq(run_command("ls; cat out").out, "out\nbefore\n", "%s", commands[i]);
    }
}

Test(cli_failures, the_output_file_keeps_its_permissions_and_a_link_to_it)
{
    struct command_result result =
        run_command("touch real; chmod 640 real; ln -s real link; " PROGRAM DEMO
                    "-o link; stat -c %%a real; head -c 5 real");
    cr_assert_str_eq(result.out, "640\ndemo;");
}

Test(cli_failures, a_full_disk_is_one_message_in_every_format)
{
    static const char *const commands[] = {
        "",      "--format script -j1", "--format script -j4", "--format pprof", "--format html",
        "stats", "stats --json",        "explain --sample 0"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct command_result result = run_command(PROGRAM " %s" DEMO ">/dev/full", commands[i]);
        cr_assert_eq(result.status, 2, "%s", commands[i]);
        cr_assert_str_eq(result.err,
                         "perf-unwind: standard output: cannot write: No space left on device; "
                         "free some space, or write elsewhere with -o\n",
                         "%s: %s", commands[i], result.err);
    }
}

Test(cli_failures, a_closed_pipe_ends_it_quietly)
{
    struct command_result result = run_command(PROGRAM DEMO "--format script --lines | head -c 4");
    cr_assert_str_eq(result.out, "demo");
    cr_assert_str_empty(result.err);
}

/* The program reading a recording from a pipe, of which the test holds back the end. */
struct live_run {
    pid_t pid;
    int pipe;
    const char *rest;
    size_t rest_size;
};

static void send_bytes(struct live_run *run, size_t size)
{
    cr_assert_eq(write(run->pipe, run->rest, size), (ssize_t)size);
    run->rest += size;
    run->rest_size -= size;
}

/* Returns once the program has read more than a pipe holds. It writes the file "out". */
static struct live_run start_live_run(const char *messages)
{
    struct builder builder = build_workload(200, 2048, false, true);
    struct live_run run = {0};
    run.rest = read_file(builder_write(&builder, "piped", CONTAINER_PIPE), &run.rest_size);
    builder_free(&builder);
    const char *out = scratch_path("out");
    int ends[2];
    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
    run.pid = fork();
    if (run.pid == 0) {
        signal(SIGINT, SIG_DFL);
        dup2(ends[0], STDIN_FILENO);
        dup2(open(messages, O_WRONLY | O_CREAT | O_NOCTTY, 0600), STDERR_FILENO);
        execl(PROGRAM, PROGRAM, "-", "-o", out, NULL);
        _exit(127);
    }
    close(ends[0]);
    run.pipe = ends[1];
    send_bytes(&run, run.rest_size / 2);
    return run;
}

static void finish_live_run(struct live_run *run)
{
    send_bytes(run, run->rest_size);
    close(run->pipe);
    int status;
    cr_assert_eq(waitpid(run->pid, &status, 0), run->pid);
    cr_assert_eq(status, 0);
    cr_assert_str_eq(read_file(scratch_path("out"), NULL), expect_status(0, "piped").out);
}

Test(cli_failures, the_interrupt_that_ends_perf_record_does_not_end_the_reader_of_its_pipe)
{
    struct live_run run = start_live_run(scratch_path("messages"));
    kill(run.pid, SIGINT);
    finish_live_run(&run);
}

Test(cli_failures, a_request_to_end_leaves_no_unfinished_file)
{
    struct live_run run = start_live_run(scratch_path("messages"));
    kill(run.pid, SIGTERM);
    close(run.pipe); /* ThreadSanitizer holds a signal back while its thread waits for a lock */
    int status;
    cr_assert_eq(waitpid(run.pid, &status, 0), run.pid);
    cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    cr_assert_str_eq(run_command("ls").out, "messages\npiped\n");
}

Test(cli_failures, a_long_run_shows_progress_on_a_terminal_and_erases_it)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (terminal < 0 || unlockpt(terminal) != 0)
        cr_skip_test("needs a pseudo-terminal");
    struct live_run run = start_live_run(ptsname(terminal));
    usleep(600000); /* longer than the delay before the first update */
    finish_live_run(&run);
    struct text shown = {0};
    char block[4096];
    for (ssize_t size; (size = read(terminal, block, sizeof block)) > 0;)
        text_append(&shown, block, (size_t)size);
    assert_contains(text_string(&shown), "\runwinding: ");
    assert_contains(text_string(&shown), " MB\033[K\r\033[K");
    array_free(&shown);
}
