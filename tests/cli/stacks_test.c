/* The default command: outcomes, the options of folded output, stitching and filters. */
#include "cli/scene.h"
#include "support/fixtures.h"
#include "unwind/outcome.h"

#define KERNEL_ADDRESS UINT64_C(0xffffffff81000040)

static void add_kernel_sample(struct builder *scene)
{
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_KERNEL, KERNEL_ADDRESS};
    scene_add(scene, (struct built_sample){.ip = KERNEL_ADDRESS,
                                           .in_kernel = true,
                                           .chain = chain,
                                           .chain_count = COUNT_OF(chain)});
}

static void write_every_outcome(void)
{
    struct builder scene = scene_begin();
    builder_mapping(&scene, 3,
                    (struct mapping_record){7, 7, 0x501000, 0x1000, 0x1000, "/absent/gone.so",
                                            .executable = true});
    builder_mapping(&scene, 4,
                    (struct mapping_record){7, 7, 0x601000, 0x1000, 0x1000, DEMO_PROGRAM,
                                            .build_id = {.size = 20, .bytes = {1}},
                                            .executable = true});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
    scene_sample(&scene,
                 (struct scene_sample){.chain = {IN_TWIN, IN_OUTER, IN_OUTER, IN_OUTER, IN_OUTER}});
    scene_sample(&scene, (struct scene_sample){{IN_TWIN, IN_LEAF}, .copied = 16});
    static const uint64_t leaves[] = {IN_RED_ZONE,    IN_FIBER,     0x501000,           0x601000,
                                      IN_UNDESCRIBED, IN_MALFORMED, IN_VECTOR_REGISTER, 0x900000};
    for (size_t i = 0; i < COUNT_OF(leaves); i++)
        scene_sample(&scene, (struct scene_sample){.chain = {leaves[i]}});
    scene_add(&scene,
              (struct built_sample){
                  .ip = IN_LEAF + 1, /* its ret */
                  .has_exact_ip = true,
                  .abi = SAMPLE_ABI_64,
                  .registers = {[BUILT_X86_IP] = IN_LEAF + 1, [BUILT_X86_SP] = 0x7f000000}});
    add_kernel_sample(&scene);
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_USER, IN_LEAF, IN_TWIN};
    scene_add(&scene,
              (struct built_sample){.ip = IN_LEAF, .chain = chain, .chain_count = COUNT_OF(chain)});
    scene_end(&scene);
}

Test(cli_stacks, every_cut_stack_hangs_under_the_marker_of_its_outcome)
{
    write_every_outcome();
    assert_prints("", "app;[kernel.kallsyms] 10\n"
                      "app;[truncated: bad-unwind-info];malformed 10\n"
                      "app;[truncated: below-stack];in_red_zone 10\n"
                      "app;[truncated: file-mismatch];[demo] 10\n"
                      "app;[truncated: missing-file];[gone.so] 10\n"
                      "app;[truncated: no-unwind-info];undescribed 10\n"
                      "app;[truncated: other-stack];on_fiber 10\n"
                      "app;[truncated: skid];leaf 10\n"
                      "app;[truncated: stack-limit];outer;outer;outer;outer 10\n"
                      "app;[truncated: stack-unreadable];twin;leaf 10\n"
                      "app;[truncated: unknown-register];in_vector_register 10\n"
                      "app;[truncated: unmapped-pc];[unknown] 10\n"
                      "app;_start;outer;leaf 10\n"
                      "app;twin;leaf 10\n");
    const char *unmarked = expect_status(0, "--no-marks").out;
    assert_lacks(unmarked, "truncated");
    assert_contains(unmarked, "app;twin;leaf 20\n");
}

Test(cli_stacks, the_summary_gives_the_share_complete_and_each_cause)
{
    write_every_outcome();
    const char *summary = expect_status(0, "").err;
    assert_contains(summary, "perf.data: 14 samples of cpu-clock (1 kernel-only), 7.6% complete\n");
    assert_contains(summary, "  missing-file: 1 (7.7%), a mapped file was not found (gone.so)\n");
    assert_contains(summary, "\nadvice: ");
    assert_contains(expect_status(0, "stats --json").out, "-mno-red-zone");
    assert_contains(expect_status(0, "stats").out, "Name an event without :p or :P.");
    const char *script = expect_status(0, "--format script --show-outcome").out;
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        char *line = format_string("  %s: 1 (7.7%%), ", outcome_name(outcome));
        char *header = format_string(" [%s] ", outcome_name(outcome));
        cr_assert_eq(contains(summary, line),
                     outcome_is_truncation(outcome) || outcome == OUTCOME_RECORDED_CHAIN, "%s",
                     line);
        cr_assert_eq(contains(script, header), outcome != OUTCOME_STITCHED, "%s", header);
        free(header);
        free(line);
    }
    cr_assert_str_empty(expect_status(0, "-q").err);
}

Test(cli_stacks, options_change_the_root_the_weight_and_the_frames)
{
    struct builder scene = scene_begin();
    builder_fork(&scene, 3, (struct task_record){7, 8, 7, 7, false});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_UNNAMED}});
    scene_sample(&scene, (struct scene_sample){{IN_UNNAMED}, .tid = 8});
    scene_end(&scene);
    assert_prints("", "app;_start;[subject] 20\n");
    assert_prints("--weight samples", "app;_start;[subject] 2\n");
    assert_prints("-i perf.data perf.data", "app;_start;[subject] 40\n");
    assert_prints("--root pid", "app-7;_start;[subject] 20\n");
    assert_prints("--root tid", "app-7/7;_start;[subject] 10\napp-7/8;_start;[subject] 10\n");
    assert_prints("--addresses", "app;_start;[subject+0x401240] 20\n");
    assert_prints("--stack-limit 8", "app;_start;[subject] 20\n");
    assert_prints("--stack-limit 7", "app;[truncated: stack-limit];[subject] 20\n");
}

Test(cli_stacks, inlined_calls_are_shown_annotated_or_left_out_and_can_have_lines)
{
    assert_contains(expect_status(0, DEMO).out, "demo;_start;main;emit_code;look_up;hash_name ");
    assert_contains(expect_status(0, DEMO "--annotate inline").out,
                    ";main;emit_code_[i];look_up;hash_name_[i] ");
    const char *real = expect_status(0, DEMO "--no-inline").out;
    assert_contains(real, "demo;_start;main;look_up ");
    assert_lacks(real, "hash_name");
    assert_contains(expect_status(0, DEMO "--lines").out,
                    "demo.c:39);hash_name (/tmp/fixture/demo.c:34) ");
}

Test(cli_stacks, time_in_a_guest_is_not_charged_to_the_host_function_that_entered_it)
{
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_GUEST_KERNEL, KERNEL_ADDRESS};
    struct builder scene = scene_begin();
    scene_add(&scene, (struct built_sample){
                          .ip = IN_LEAF,
                          .in_guest = true,
                          .abi = SAMPLE_ABI_64,
                          .registers = {[BUILT_X86_IP] = IN_START, [BUILT_X86_SP] = 0x10000},
                          .stack = {(const uint8_t *)chain, sizeof chain},
                      });
    scene_add(&scene, (struct built_sample){.ip = KERNEL_ADDRESS,
                                            .in_kernel = true,
                                            .in_guest = true,
                                            .chain = chain,
                                            .chain_count = COUNT_OF(chain)});
    scene_end(&scene);
    assert_prints("perf.data", "app;[guest] 10\napp;_start;[guest] 10\n");
}

Test(cli_stacks, ambiguous_jit_frames_and_missing_jitdumps_are_told_of)
{
    struct builder scene = scene_begin();
    const char *paths[] = {"//anon", "/gone/jit-7.dump"};
    for (uint64_t i = 0; i < COUNT_OF(paths); i++)
        builder_mapping(&scene, 3,
                        (struct mapping_record){7, 7, 0x900000 + (i << 12), 0x1000, 0, paths[i],
                                                .executable = true});
    scene_add(&scene, (struct built_sample){.ip = 0x900000});
    scene_add(&scene, (struct built_sample){.ip = 0x900010});
    scene_end(&scene);
    run_command("printf '900000 20 old\\n900000 10 new' >perf-7.map");
    assert_prints("--symfs .", "app;[ambiguous JIT code] 10\napp;old 10\n");
    const char *commands[] = {"--symfs .", "--symfs . --format script"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *summary = expect_status(0, commands[i]).err;
        assert_contains(summary, "ambiguous: 1 sample (50.0%)");
        assert_contains(summary, "perf-unwind record notes when each had them");
        assert_contains(summary, "the jitdump /gone/jit-7.dump was not found");
    }
    assert_contains(expect_status(0, "stats --symfs .").out,
                    "/tmp/perf-7.map: reused addresses; 1 sample with ambiguous frames");
}

Test(cli_stacks, kernel_and_jit_frames_are_annotated_on_request)
{
    struct builder scene = scene_begin();
    builder_mapping(
        &scene, 3,
        (struct mapping_record){7, 7, 0x900000, 0x1000, 0, "//anon", .executable = true});
    add_kernel_sample(&scene);
    scene_add(&scene, (struct built_sample){.ip = 0x900000});
    scene_end(&scene);
    assert_prints("--symfs . --annotate kernel",
                  "app;[kernel.kallsyms]_[k] 10\napp;[perf-7.map] 10\n");
    assert_prints("--symfs . --annotate jit",
                  "app;[kernel.kallsyms] 10\napp;[perf-7.map]_[j] 10\n");
    assert_prints("--symfs . --annotate all",
                  "app;[kernel.kallsyms]_[k] 10\napp;[perf-7.map]_[j] 10\n");
}

Test(cli_stacks, a_kernel_without_names_is_no_concern_of_a_later_recording_without_its_frames)
{
    struct builder scene = scene_begin();
    add_kernel_sample(&scene);
    scene_end(&scene);
    const char *first = expect_status(0, "--symfs " FIXTURES "/demo/root perf.data").err;
    assert_contains(first, "the kernel hid its addresses");
    char *both = format_string("%s%s", first, expect_status(0, DEMO).err);
    cr_assert_str_eq(expect_status(0, "perf.data" DEMO).err, both);
    free(both);
}

Test(cli_stacks, hostile_names_stay_one_frame_each_and_lines_are_sorted_bytewise)
{
    struct builder scene = scene_begin();
    cr_assert_eq(
        run_command(
            "objcopy --redefine-sym 'outer=<[u8; 32]>::f' --redefine-sym 'leaf=pass 2' subject")
            .status,
        0);
    static const char *const names[] = {"a;b",        "t",    "t!",      "w 12",
                                        "[ET_NET 0]", "x\ny", "\033[2J", "\xff\xc3\xa9"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int32_t tid = 8 + (int32_t)i;
        builder_comm(&scene, 3, (struct comm_record){7, tid, names[i], false});
        scene_sample(&scene, (struct scene_sample){{IN_OUTER, IN_LEAF}, .tid = tid});
    }
    scene_end(&scene);
#define REST ";_start;<[u8: 32]>::f;pass_2 10\n"
    assert_prints("", "[ET_NET_0]" REST "\\x1b[2J" REST "\\xff\xc3\xa9" REST "a:b" REST "t!" REST
                      "t" REST "w_12" REST "x\\x0ay" REST);
    static const char *const others[] = {"--format script",    "stats",
                                         "stats --json",       "explain --sample 5",
                                         "explain --sample 6", "explain --sample 7"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const char *out = expect_status(0, others[i]).out;
        cr_assert(!strpbrk(out, "\033\xff") && !contains(out, "x\ny"), "%s", others[i]);
    }
    cr_assert_eq(run_command(PROGRAM DEMO "--lines | LC_ALL=C sort -c").status, 0);
}

Test(cli_stacks, borrowed_frames_are_marked_in_every_format_and_counted_apart)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER}});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
    scene_end(&scene);
#define CUT "--stack-limit 272 "
    struct command_result plain = expect_status(0, CUT);
    assert_contains(plain.out, "app;[truncated: stack-limit];outer;leaf 10\n");
    assert_contains(plain.err, "--stitch may repair it");

    assert_prints(CUT "--stitch", "app;_start;outer 10\napp;_start_[s];outer;leaf 10\n");
    assert_prints(CUT "--stitch --no-marks", "app;_start;outer 10\napp;_start;outer;leaf 10\n");
    assert_lacks(expect_status(0, CUT "--stitch --no-marks --format script").out, "_[s]");
    assert_contains(expect_status(0, "script -i perf.data --stitch " CUT).out, " _start_[s]+0x1 (");
    const char *unmarked = expect_status(0, "script -i perf.data --stitch --no-marks " CUT).out;
    assert_lacks(unmarked, "_[s]");
    struct command_result script = expect_status(0, CUT "--stitch --format script");
    assert_contains(script.out, "401001 _start_[s]+0x1 (");
    assert_contains(script.err, "50.0% complete\n  stitched: 1 (50.0%)");
    assert_contains(expect_status(0, "stats --json --stitch " CUT).out,
                    "\"stitched\": 1, \"stack-limit\": 0");
    assert_contains(expect_status(0, CUT "--stitch --format html").out, "{\"name\":\"stitched\"");
    expect_status(0, CUT "--stitch --format pprof -o saved");
    assert_contains(expect_status(0, "saved").out, "app;_start_[s];outer;leaf 10\n");
}

Test(cli_stacks, filters_keep_what_they_name)
{
    struct builder scene = scene_begin();
    builder_fork(&scene, 3, (struct task_record){7, 8, 7, 7, false});
    builder_fork(&scene, 4, (struct task_record){9, 9, 7, 7, false});
    builder_comm(&scene, 5, (struct comm_record){9, 9, "my child", false});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}});
    scene_sample(&scene, (struct scene_sample){{IN_OUTER}, .tid = 8});
    scene_sample(&scene, (struct scene_sample){{IN_TWIN}, .pid = 9});
    scene_sample(&scene, (struct scene_sample){{IN_TWIN}, .event = 1});
    scene_end(&scene);
#define MAIN "app;_start;leaf 10\n"
#define THREAD "app;_start;outer 10\n"
#define CHILD "my_child;_start;twin 10\n"
    assert_prints("", MAIN THREAD CHILD);
    assert_prints("--pid 7", MAIN THREAD);
    assert_prints("--tid 8,9", THREAD CHILD);
    assert_prints("--comm 'my child'", CHILD);
    assert_prints("--time 2,3 --comm app", THREAD);
    assert_prints("--time ,1.5", MAIN);
    assert_prints("--event page-faults", "app;_start;twin 10\n");
    struct command_result none = expect_status(0, "--pid 1");
    cr_assert_str_empty(none.out);
    assert_contains(none.err, "none passed the filters");
    assert_prints("--time 10%", MAIN);
    assert_contains(run_command("cat perf.data | " PROGRAM " --time 10%% -").err,
                    "give --time in seconds");
    assert_contains(expect_status(2, "--event cycles").err, "one of: cpu-clock, page-faults");
}

Test(cli_stacks, every_output_is_the_same_for_any_number_of_threads)
{
    write_random_recording("perf.data", 1, 3000);
    static const char *const commands[] = {
        "--root tid --lines",
        "--format script",
        "--format pprof",
        "--format html",
        "stats",
        "stats --json",
        DEMO "--stitch --stack-limit 400",
        DEMO "--stitch --stack-limit 400 --format script",
        DEMO "--stitch --stack-limit 400 --format pprof",
        DEMO "--format html",
        "stats --json" DEMO,
        "stats" CAUSES,
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct command_result result = run_command("for j in 1 2 7; do " PROGRAM
                                                   " %s -j $j >$j 2>&1 && cmp 1 $j || exit; done",
                                                   commands[i]);
        cr_assert_eq(result.status, 0, "%s: %s", commands[i], result.out);
    }
}
