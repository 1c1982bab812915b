/* Inputs and options that do not fit together. */
#include "cli/scene.h"
#include "support/fixtures.h"

static void assert_prints_same(const char *arguments, const char *others)
{
    const char *printed = expect_status(0, arguments).out;
    const char *expected = expect_status(0, others).out;
    cr_assert_str_eq(printed, expected, "%s", arguments);
}

Test(cli_inputs, a_merge_never_adds_sample_counts_to_periods)
{
    expect_status(0, DEMO "--weight samples -o counts");
    expect_status(0, DEMO "-o periods");
    expect_status(0, DEMO "--format pprof -o periods.pb.gz");
    expect_status(0, "counts --format pprof -o counts.pb.gz");
    static const char *const mixed[][2] = {
        {"counts", DEMO},
        {DEMO, "counts"},
        {"periods", "counts"},
        {"counts", "periods.pb.gz"},
        {"periods.pb.gz", "counts.pb.gz"},
    };
    for (size_t i = 0; i < COUNT_OF(mixed); i++) {
        struct command_result result = run_command(PROGRAM " %s %s", mixed[i][0], mixed[i][1]);
        cr_assert_eq(result.status, 2, "case %zu", i);
        assert_contains(result.err, "cannot be added to the ");
        cr_assert_str_eq(result.out, expect_status(0, mixed[i][0]).out);
    }
    assert_prints_same("periods" DEMO, "periods.pb.gz periods");
    assert_prints_same("--weight samples counts" DEMO, "counts counts");
    expect_status(0, "--weight samples --format pprof -o both.pb.gz counts" DEMO);
    assert_prints_same("both.pb.gz", "counts counts");
}

Test(cli_inputs, an_option_that_can_have_no_effect_is_named)
{
    write_text("saved", "app;main 1000000\n");
    static const struct {
        int status;
        const char *arguments, *message;
    } cases[] = {
        {0, "--weight field:size saved", "--weight field cannot change a saved profile"},
        {2, "--buildid-dir saved" DEMO, "--buildid-dir saved: it must be a folder"},
        {0, "--debug-dir . saved", "--debug-dir cannot change a saved profile"},
        {0, "diff --stitch --symfs . saved saved", "--symfs, --stitch cannot change a saved"},
        {0, "-e cycles saved", "--event has no effect"},
        {0, "report --lines --root pid saved", "--lines, --root cannot change this output"},
        {2, "report --depth 2 saved", "need --callers or --callees"},
        {2, "report --min-share 2 saved", "need --callers or --callees"},
        {0, "script --weight samples" DEMO, "--weight samples cannot change this output"},
        {0, "--format script --root tid" DEMO, "--root cannot change this output"},
        {0, "stats --lines" DEMO, "--lines cannot change this output"},
        {0, "files --no-kernel" DEMO, "--no-kernel, --symfs cannot change this output"},
        {0, "explain --sample 0 --root pid" DEMO, "--root cannot change this output"},
        {0, "diff --lines saved saved", "--lines cannot change this output"},
        {0, "diff --normalize saved saved", "--normalize changes only --format folded"},
        {0, "check --lines --min-samples 1 saved", "--lines cannot change this output"},
        {2, "check --min-samples 1 --junit r -o r saved", "would overwrite another report"},
        {0, "--show-outcome saved", "--show-outcome changes only --format script"},
        {0, "--format html --no-marks saved", "changes only --format folded"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(expect_status(cases[i].status, cases[i].arguments).err, cases[i].message);
    assert_lacks(expect_status(0, "diff saved" DEMO).err, "cannot change");
    assert_lacks(expect_status(0, "report --by line --lines" DEMO).err, "cannot change");
    expect_status(0, "--buildid-dir not-made-yet" DEMO);
}

Test(cli_inputs, a_recording_may_have_the_name_of_a_command)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}});
    scene_end(&scene);
    run_command("mv perf.data report");
    assert_prints("./report", "app;_start;leaf 10\n");
    assert_prints("-i report", "app;_start;leaf 10\n");
}

Test(cli_inputs, a_filter_that_matches_nothing_lists_what_is_there)
{
    struct builder builder = {0};
    builder_comm(&builder, 1, (struct comm_record){7, 7, "app", false});
    builder_comm(&builder, 1, (struct comm_record){7, 8, "my worker", false});
    for (int32_t tid = 7; tid <= 8; tid++)
        builder_sample(&builder,
                       (struct built_sample){(uint64_t)tid * 1000000001, 7, tid, .ip = 1});
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
    expect_status(0, "--format pprof -o saved");
    static const char *const cases[][2] = {
        {"--comm ap", "perf.data: the filters match nothing; its commands are app, 'my worker'\n"},
        {"--comm ap saved",
         "saved: the filters match nothing; its commands are app, 'my worker'\n"},
        {"files --tid 9", "; its tids are 7, 8\n"},
        {"stats --pid 8", "; its pids are 7\n"},
        {"--format script --tid 9", "; its tids are 7, 8\n"},
        {"--time 1,2", "; its times are 7.000000,8.000001\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(expect_status(0, cases[i][0]).err, cases[i][1]);
    assert_contains(expect_status(1, "check --max-lost 1 --tid 9").err, "its tids are 7, 8");
    assert_lacks(expect_status(0, "--tid 8").err, "match nothing");
}

Test(cli_inputs, a_diff_claims_no_share_truncated_that_it_cannot_know)
{
    write_text("unmarked", "app;main 1000\n");
    write_text("marked", "app;main 750\napp;[truncated: stack-limit];lex 250\n");
    const char *out = expect_status(0, "diff unmarked marked").out;
    assert_contains(out, "samples, truncation unknown\n");
    assert_contains(out, "samples, 25.0% truncated\n");
    assert_contains(expect_status(0, "diff --json unmarked marked").out,
                    "\"truncated_is_lower_bound\": true");
}
