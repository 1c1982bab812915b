#include "cli/scene.h"

static void fork_process(struct builder *scene, uint64_t time, int32_t parent, int32_t child,
                         bool was_running)
{
    builder_fork(scene, time, (struct task_record){child, child, parent, parent, was_running});
}

Test(cli_filters, cpus_select_and_root_stacks)
{
    struct builder scene = scene_begin();
    for (scene.cpu = 0; scene.cpu < 5; scene.cpu++)
        scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}});
    scene_end(&scene);
    assert_prints("--cpu 0,2-3", "app;_start;leaf 30\n");
    assert_prints("-C 1 -C 4 --root cpu", "cpu1/app;_start;leaf 10\ncpu4/app;_start;leaf 10\n");
    assert_contains(expect_status(0, "--root cpu --format html").out, "cpu4/app");
    assert_contains(expect_status(0, "--cpu 9").err, "its CPUs are 0, 1, 2, 3, 4");
    assert_contains(expect_status(2, "--cpu 3-1").err, "not a list of CPUs");
    expect_status(0, "--format pprof --root cpu -o saved");
    assert_prints("--cpu 0-1 saved", "app;_start;leaf 20\n");
}

Test(cli_filters, a_recording_without_cpus_is_refused_where_they_matter)
{
    struct builder builder = {0};
    builder_event(&builder,
                  (struct built_event){.fields = BUILT_CHAIN_FIELDS & ~(uint64_t)PERF_SAMPLE_CPU});
    builder_sample(&builder, (struct built_sample){.time = 1, .pid = 7, .tid = 7, .ip = 1});
    scene_end(&builder);
    assert_contains(expect_status(2, "--cpu 0").err, "record with --sample-cpu");
    assert_contains(expect_status(2, "--root cpu").err, "record with --sample-cpu");
}

Test(cli_filters, descendants_follow_forks_and_not_reused_pids)
{
    struct builder scene = scene_begin();
    fork_process(&scene, 3, SCENE_PID, 20, false);
    fork_process(&scene, 4, 20, 21, false);
    fork_process(&scene, 5, 21, 22, false);
    fork_process(&scene, 6, SCENE_PID, 21, false);
    for (int32_t pid = 20; pid <= 22; pid++)
        scene_sample(&scene, (struct scene_sample){{IN_LEAF}, .pid = pid});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}});
    scene_end(&scene);
    assert_prints("--root pid --pid 20", "app-20;_start;leaf 10\n");
    assert_prints("--root pid --pid 20 --descendants",
                  "app-20;_start;leaf 10\napp-22;_start;leaf 10\n");
    assert_prints("--pid 7 --descendants", "app;_start;leaf 40\n");
    assert_contains(expect_status(2, "--descendants").err, "needs --pid");
    expect_status(0, "--format pprof -o saved");
    assert_contains(expect_status(2, "--pid 7 --descendants saved").err,
                    "does not record parent processes");
}

Test(cli_filters, descendants_that_were_running_come_in_any_order_and_even_in_a_cycle)
{
    struct builder scene = scene_begin();
    fork_process(&scene, 3, 30, SCENE_PID, true);
    fork_process(&scene, 4, 40, 30, true);
    fork_process(&scene, 5, 30, 40, true);
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}});
    scene_end(&scene);
    assert_prints("--pid 40 --descendants", "app;_start;leaf 10\n");
    assert_prints("--pid 50 --descendants", "");
}

Test(cli_filters, times_with_a_plus_count_from_the_first_sample_even_in_a_pipe)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER}});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_TWIN}});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}});
    builder_write(&scene, "piped", CONTAINER_PIPE);
    scene_end(&scene);
    assert_prints("--time +0.5,+1", "app;_start;twin 10\n");
    assert_prints("--time +2,", "app;_start;leaf 10\n");
    assert_prints("--time ,+0.5 - < piped", "app;_start;outer 10\n");
    expect_status(2, "--time +,");
}

Test(cli_filters, without_kernel_frames_their_callers_get_the_weight)
{
    struct builder scene = scene_begin();
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_KERNEL, 0xffffffff81000000,
                              (uint64_t)PERF_CONTEXT_USER, IN_LEAF};
    scene_add(&scene, (struct built_sample){.in_kernel = true, .chain = chain, .chain_count = 4});
    scene_add(&scene, (struct built_sample){.in_kernel = true, .chain = chain, .chain_count = 2});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER}});
    scene_end(&scene);
    expect_status(0, "--format pprof -o saved");
    expect_status(0, "--annotate kernel -o folded");
    const char *stacks = "app 10\napp;_start;outer 10\napp;leaf 10\n";
    assert_prints("--no-kernel", stacks);
    assert_prints("--no-kernel saved", stacks);
    assert_prints("--no-kernel folded", stacks);
    assert_lacks(expect_status(0, "--no-kernel --format script").out, "ffffffff81");
}
