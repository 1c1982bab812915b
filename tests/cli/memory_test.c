/* Under any cap on memory, a run gives its whole output or says that memory ran out. */
#include "perfdata/reading.h"
#include "support/fixtures.h"
#include "support/profiles.h"

enum {
    STEP_KB = 256,
};

/* Raises the cap until the command succeeds. */
static void assert_whole_or_refused(const char *arguments)
{
    const char *whole = expect_status(0, arguments).out;
    size_t refusals = 0;
    for (unsigned cap = 16 * STEP_KB;; cap += STEP_KB) {
        struct command_result result = run_command(
            "mkdir -p to; (ulimit -v %u; exec " PROGRAM " %s -j1 -o to/out)", cap, arguments);
        if (result.status == 0)
            break;
        if (!refusals && result.status != 2) /* too little for the program to start */
            continue;
        cr_assert_eq(result.status, 2, "at %u kB: %s", cap, result.err);
        assert_contains(result.err, " memory");
        cr_assert_str_empty(run_command("ls -A to").out);
        refusals++;
    }
    cr_assert_gt(refusals, 0);
    cr_assert(strcmp(read_file(scratch_path("to/out"), NULL), whole) == 0);
}

Test(cli_memory, a_json_report_loses_no_entry, .timeout = 120)
{
    run_command("seq -f 'app;old%%g 1000' 1500 > base; seq -f 'app;new%%g 1000' 1500 > new");
    assert_whole_or_refused("diff --json --top 0 --weight samples base new");
}

Test(cli_memory, baselines_of_one_program_share_their_names_and_calls, .timeout = 120)
{
    run_command("seq -f 'app;main;%%0200g 1000' 1000 > run");
    /* Their profiles would take 150 MB together. */
    static const char *const commands[] = {"diff $(yes run | head -300)",
                                           "check $(yes -- --baseline=run | head -300)"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct command_result result =
            run_command("ulimit -v 65536; " PROGRAM " %s -j1 --weight samples run", commands[i]);
        cr_assert_eq(result.status, 0, "%s", result.err);
    }
}

Test(cli_memory, a_file_that_cannot_be_mapped_is_not_called_missing, .timeout = 120)
{
    run_command("cp -r " FIXTURES "/demo/root .; truncate -s 12M root/tmp/fixture/demo");
    assert_whole_or_refused("--symfs root --lines " DEMO_RECORDING);
}

Test(cli_memory, a_long_pipe_is_converted_in_little_memory_and_with_no_spool, .timeout = 120)
{
    struct builder builder = build_workload(100, 64, false, true);
    for (uint64_t i = 0; i < 20000; i++) {
        builder_begin(&builder, PERF_RECORD_NAMESPACES, 0);
        builder_put_trailer(&builder, 7, i);
        builder_end(&builder);
    }
    builder_end_round(&builder);
    builder_write(&builder, "start", CONTAINER_PIPE);
    write_scratch_file("more", builder.bytes.items, builder.bytes.count);
    builder_free(&builder);
    struct command_result result =
        run_command("{ cat start; yes more | head -99 | xargs cat; } | (ulimit -v 65536; "
                    "TMPDIR=/absent exec " PROGRAM " --format perf -j1 -) | wc -c");
    assert_contains(result.err, " 240000 samples");
    cr_assert_gt(strtoull(result.out, NULL, 10), 100000000);
}
