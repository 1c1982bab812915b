/* Under any cap on memory, a run gives its whole output or says that memory ran out. */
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

Test(cli_memory, a_file_that_cannot_be_mapped_is_not_called_missing, .timeout = 120)
{
    run_command("cp -r " FIXTURES "/demo/root .; truncate -s 12M root/tmp/fixture/demo");
    assert_whole_or_refused("--symfs root --lines " DEMO_RECORDING);
}
