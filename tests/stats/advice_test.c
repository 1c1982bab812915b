/* From recordings to the advice that is printed. */
#include "cli/scene.h"
#include "stats/advice.h"

#include <sys/resource.h>

enum {
    OTHER_CODE = 0x10000000,
    RUNTIME_CODE = 0x20000000,
    MAPPING_SIZE = 0x1000,
};

static struct builder scene;

/* `words` follow "perf record", and are separated by "|". */
#define BEGIN(words) begin("/usr/bin/perf|record|" words)

static void begin(const char *command_line)
{
    scene = scene_begin();
    scene.command_line = command_line;
    scene.kernel_release = "6.1.0";
    scene.cpu_count = 2;
}

static void map(uint64_t address, const char *path, uint8_t build)
{
    builder_mapping(&scene, 3,
                    (struct mapping_record){SCENE_PID, SCENE_PID, address, MAPPING_SIZE,
                                            .path = path, .executable = true,
                                            .build_id = build_id_from(&build, build != 0)});
}

static void sample_at(uint64_t pc, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        scene_sample(&scene, (struct scene_sample){.chain = {pc}});
}

static void lose(uint64_t samples)
{
    builder_begin(&scene, PERF_RECORD_LOST, 0);
    builder_put(&scene, 1, 8);
    builder_put(&scene, samples, 8);
    builder_put_trailer(&scene, SCENE_PID, 100);
    builder_end(&scene);
}

static const char *advice(void)
{
    scene_end(&scene);
    return expect_status(0, "stats | sed -n '/^Advice/,/^$/p'").out;
}

/* For a process that has mapped `runtime`, and whose stacks all end in unnamed JIT code. */
static const char *jit_advice(const char *command_line, const char *runtime)
{
    begin(command_line);
    map(OTHER_CODE, "//anon", 0);
    map(RUNTIME_CODE, runtime, 0);
    sample_at(OTHER_CODE + 8, 3);
    return advice();
}

Test(advice, each_runtime_gets_its_own_switch_and_no_others)
{
    static const char *const cases[][3] = {
        {"perf|record|java|App", "/jdk/libjvm.so",
         "-- java -XX:-MethodFlushing -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
         "-XX:+PreserveFramePointer "
         "App\n"},
        {"perf|record|./gradlew", "/jdk/libjvm.so",
         "-- env 'JAVA_TOOL_OPTIONS=-XX:+PreserveFramePointer -XX:-MethodFlushing "
         "-XX:+UnlockDiagnosticVMOptions "
         "-XX:+DumpPerfMapAtExit' ./gradlew\n"},
        {"perf|record|node|a.js", "/bin/node",
         "perf record -k mono -- node --interpreted-frames-native-stack --perf-prof a.js\n"},
        {"perf|record|./app", "/net/libcoreclr.so", "-- env DOTNET_PerfMapEnabled=1 ./app\n"},
        {"perf|record|mono|a.exe", "/bin/mono-sgen",
         "-- env MONO_DEBUG=disable_omit_fp mono --jitmap a.exe\n"},
        {"perf|record|julia", "/lib/libjulia-internal.so.1",
         "-- env ENABLE_JITPROFILING=1 julia\n"},
        {"perf|record|erl", "/erts/beam.smp", "-- erl +JPperf true\n"},
        {"perf|record|php|a.php", "/bin/php8.2", "-- php -d opcache.jit_debug=16 a.php\n"},
        {"perf|record|-p|7", "/bin/postgres",
         "Start it with -c jit_profiling_support=on. (wins 3 samples)\n\n"},
        {"perf|record|deno", "/bin/deno", "Start it with V8's flag --perf-prof."},
        {"perf|record|luajit", "/bin/luajit", "Stacks end in LuaJIT's JIT code"},
        {"perf|record|./app", "/lib/libc.so.6", "Have the program list them in /tmp/perf-7.map"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = jit_advice(cases[i][0], cases[i][1]);
        assert_contains(text, cases[i][2]);
        cr_assert_eq(contains(text, "-XX:"), contains(cases[i][1], "jvm"), "%s", text);
        assert_lacks(text, "fiber");
    }
}

static const char *advice_on_partly_named_java(const char *command_line)
{
    begin(command_line);
    map(OTHER_CODE, "//anon", 0);
    map(RUNTIME_CODE, "/libjvm.so", 0);
    sample_at(OTHER_CODE + 8, 3);
    sample_at(OTHER_CODE + 0x108, 30);
    scene_end(&scene);
    run_command("echo '%x 100 A.run' >perf-%d.map", OTHER_CODE + 0x100, SCENE_PID);
    return expect_status(0, "stats --symfs .").out;
}

Test(advice, java_whose_map_has_gaps_is_told_to_keep_its_code)
{
    assert_contains(advice_on_partly_named_java("perf|record|java|-XX:+DumpPerfMapAtExit"),
                    "-- java -XX:-MethodFlushing -XX:+DumpPerfMapAtExit");
    assert_lacks(
        advice_on_partly_named_java("perf|record|java|-XX:-MethodFlushing|-XX:+DumpPerfMapAtExit"),
        "frees compiled code");
}

Test(advice, java_that_has_its_flag_is_not_offered_it)
{
    const char *text = jit_advice("perf|record|java|-XX:+PreserveFramePointer", "/libjvm.so");
    assert_contains(
        text,
        "Start it with -XX:-MethodFlushing -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.");
    assert_lacks(text, "frame pointers");
    text = jit_advice("perf|record|node|--perf-prof", "/node");
    assert_contains(text, "Node.js was asked to name its JIT code");
    text = jit_advice("perf|record|node|--perf-basic-prof", "/node");
    assert_contains(text, "Node.js was asked to name its JIT code");
}

Test(advice, a_process_that_perf_attached_to_is_not_started_by_the_command)
{
    const char *text = jit_advice("perf|record|-p|7|--|sleep|5", "/node");
    assert_contains(text, "Start it with --interpreted-frames-native-stack --perf-prof.");
    assert_lacks(text, "sleep");
}

static const char *python_advice(const char *file)
{
    BEGIN("python3|a.py");
    map(RUNTIME_CODE, file, 0);
    sample_at(RUNTIME_CODE, 2);
    return advice();
}

Test(advice, plain_python_gets_the_flag_of_its_version)
{
    assert_lacks(python_advice("/bin/python3.11"), "-X");
    assert_contains(python_advice("/bin/python3.12"), "-- python3 -X perf a.py\n");
    assert_contains(python_advice("/lib/libpython3.13.so.1.0"), "-- python3 -X perf_jit a.py\n");
    assert_contains(expect_status(0, "").err, "-X perf_jit a.py\n");
}

static const char *advice_on_file(const char *path, uint8_t build)
{
    BEGIN("./app");
    map(RUNTIME_CODE, "/net/libcoreclr.so", 0);
    map(OTHER_CODE, path, build);
    sample_at(OTHER_CODE, 1);
    const char *text = advice();
    assert_lacks(text, "Put the recorded build");
    return text;
}

Test(advice, what_is_no_missing_file_gets_its_real_cause)
{
    assert_contains(advice_on_file("[uprobes]", 0), "A return probe");
    assert_contains(advice_on_file("/memfd:lib.so (deleted)", 1),
                    "perf buildid-cache --add FILE\n");
    assert_contains(advice_on_file(write_text("System.dll", "MZ"), 0),
                    "-- env DOTNET_ReadyToRun=0 DOTNET_PerfMapEnabled=1 ./app\n");
    assert_contains(advice_on_file(write_text("lisp.core", "LCBS"), 0), "--call-graph fp");
}

Test(advice, a_file_that_may_not_be_read_is_not_called_missing)
{
    BEGIN("./app");
    sample_at(IN_LEAF, 1);
    scene_end(&scene);
    const char *text = run_command("chmod 0 subject; %s" PROGRAM, without_privileges()).err;
    assert_contains(text, "advice: This user may not read /");
    assert_contains(text, "\n  sudo perf-unwind perf.data\n");
}

static const char *advice_on_loss(const char *command_line, uint32_t cpus, const char *release)
{
    begin(command_line);
    scene.cpu_count = cpus;
    scene.kernel_release = release;
    sample_at(IN_LEAF, 4);
    lose(1);
    return advice();
}

Test(advice, asks_for_no_buffer_that_a_plain_user_cannot_lock)
{
    assert_contains(advice_on_loss("perf|record|app", 2, "6.1"), " perf record -m 4M -- app\n");
    assert_contains(advice_on_loss("perf|record|-m|8|app", 16, "6.1"),
                    " perf record -m 1M -- app\n");
    assert_contains(advice_on_loss("perf|record|app", 64, "6.1"), " perf record -F 999 -- app\n");
    assert_contains(advice_on_loss("perf|record|-c|100|app", 2, "5.4"),
                    " perf record -c 400 -- app\n");
    assert_contains(advice_on_loss("perf|record|-m64M|-F400|app", 2, "6.1"),
                    " perf record -m 64M -F 99 -- app\n");
}

/* The commands, one to a line, of the advice on a summary that no recording stands behind. */
static void expect_command(struct summary summary, const char *const *words, const char *expected)
{
    struct recording_info recording = {
        .hostname = "elsewhere", .kernel_release = "6.1", .online_cpus = 4};
    while (*words)
        array_push(&recording.command_line, *words++);
    advise(&summary, &recording);
    struct text lines = {0};
    ARRAY_FOREACH(item, &summary.advice)
        text_printf(&lines, "%s%s", lines.count ? "\n" : "", item->command);
    cr_expect_str_eq(text_string(&lines), expected, "%s", text_string(&lines));
    array_free(&lines);
    array_free(&recording.command_line);
    summary_free(&summary);
}

#define WORDS(...) ((const char *[]){"perf", "record", __VA_ARGS__, NULL})

Test(advice, a_larger_dump_keeps_the_users_line_and_gets_a_buffer_to_suit)
{
    struct summary summary = {.forecast = {.recorded_size = 8192, .samples_won = 1}};
    summary.forecast.recommended.stack_size = 16384;
    expect_command(summary, WORDS("-g", "--call-graph=dwarf", "-o", "my run", "app", "-m"),
                   "perf-unwind record -o 'my run' -- app -m\n"
                   "perf record --call-graph dwarf,16384 -o 'my run' -m 1M -- app -m");
    summary.forecast.recommended.stack_size = LARGEST_DUMP;
    expect_command(summary, WORDS("-z", "--kcore", "app"),
                   "perf-unwind record -- app\n"
                   "perf record -z --kcore --call-graph dwarf,65528 -m 2M -- app");
    expect_command(summary, WORDS("-m", "8192"),
                   "perf-unwind record\nperf record -m 8192 --call-graph dwarf,65528");
}

#define OUR_WORDS(...)                                                                             \
    WORDS("-p", "7", "--", "sh", "-c", "read", "perf-unwind", "record", __VA_ARGS__)

Test(advice, on_our_own_recording_changes_the_line_that_the_user_typed)
{
    expect_command((struct summary){.lost_samples = 1, .sample_records = 9}, OUR_WORDS("app"),
                   "perf-unwind record -F 249 -- app");
    expect_command((struct summary){.lost_samples = 1, .sample_records = 9},
                   OUR_WORDS("-m8", "--wall", "app"), "perf-unwind record --wall -- app");
    struct summary summary = {.forecast = {.recorded_size = LARGEST_DUMP, .stitchable = 1}};
    expect_command(summary, OUR_WORDS("app"), "perf-unwind record --stitch -- app");
    summary.forecast = (struct forecast){.recorded_size = 4096, .samples_won = 1};
    expect_command(summary, OUR_WORDS("--call-graph", "dwarf,4096", "app"),
                   "perf-unwind record -- app");
}

Test(advice, jit_code_without_frame_pointers_is_offered_our_recorder_first)
{
    const char *text = jit_advice("perf|record|-g|java|App", "/jdk/libjvm.so");
    const char *ours = strstr(
        text, " perf-unwind record -- java -XX:-MethodFlushing -XX:+UnlockDiagnosticVMOptions "
              "-XX:+DumpPerfMapAtExit App\n");
    cr_assert(ours && strstr(text, "-XX:+PreserveFramePointer") > ours, "%s", text);
    text = jit_advice("perf|record|sh|-c|read|perf-unwind|record|luajit", "/bin/luajit");
    assert_contains(text, "No option of perf changes that");
    assert_lacks(text, "can read");
}

Test(advice, a_low_limit_on_locked_memory_here_rules_out_a_larger_buffer)
{
    cr_assert_eq(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}), 0);
    struct summary summary = {.lost_samples = 1, .sample_records = 9};
    advise(&summary, &(struct recording_info){.kernel_release = "6.1", .online_cpus = 2});
    cr_expect_str_eq(summary.advice.items->command, "perf record -F 999 -- COMMAND");
    summary_free(&summary);
}

Test(advice, a_stripped_file_gets_a_command_that_a_stock_debian_has)
{
    struct summary summary = {.arguments = "perf.data", .counts.samples = 9};
    static const char *const paths[] = {"/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/bin/tool",
                                        "/opt/app"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        array_push(&summary.files,
                   (struct troubled_file){paths[i], "ab", .unnamed_samples = 9 - i});
    advise(&summary, &(struct recording_info){0});
    cr_assert_eq(summary.advice.count, 3);
    assert_contains(summary.advice.items[0].command, "apt install libc6-dbg");
    assert_contains(summary.advice.items[1].command, "} perf-unwind --debuginfod perf.data");
    assert_contains(summary.advice.items[2].command, "perf-unwind --debug-dir DIR perf.data");
    summary_free(&summary);
}

Test(advice, skid_and_throttling_change_only_their_own_options)
{
    struct summary summary = {.event = "cycles:P", .counts.outcomes[OUTCOME_SKID] = 1};
    expect_command(summary, WORDS("app"), "perf record -e cycles -- app");
    expect_command(summary, WORDS("-e", "{cycles:ppu,cpu/r1/P},sched:sched_wakeup", "-e", "r2:pp"),
                   "perf record -e '{cycles:u,cpu/r1/},sched:sched_wakeup' -e r2");
    expect_command((struct summary){.throttles = 1}, WORDS("-F", "999", "app"),
                   "perf record -F 249 -- app");
}

static const char *advice_on_unmapped(const char *command_line)
{
    begin(command_line);
    sample_at(OTHER_CODE, 2);
    return advice();
}

Test(advice, missing_mappings_are_traced_to_the_option_that_cost_them)
{
    const char *text = advice_on_unmapped("perf|record|--overwrite|-a|app");
    assert_contains(text, "With --overwrite, ");
    assert_contains(text, " perf record -a -- app\n");
    assert_contains(advice_on_unmapped("perf|record|--tail-synthesize|-p|7"),
                    " perf record -p 7\n");
    cr_assert_str_empty(advice_on_unmapped("perf|record|app|--overwrite"));

    BEGIN("-p|7");
    builder_begin(&scene, PERF_RECORD_MMAP,
                  PERF_RECORD_MISC_GUEST_KERNEL | PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT);
    builder_put(&scene, SCENE_PID, 4);
    builder_put(&scene, SCENE_PID, 4);
    for (int field = 0; field < 3; field++)
        builder_put(&scene, MAPPING_SIZE, 8);
    builder_put_string(&scene, "/last");
    builder_put_trailer(&scene, SCENE_PID, 3);
    builder_end(&scene);
    sample_at(OTHER_CODE, 2);
    assert_contains(advice(), " perf record -p 7 --proc-map-timeout 60000\n");
}

Test(advice, many_files_make_one_item_and_small_wins_are_only_counted)
{
    BEGIN("app");
    for (uint64_t i = 0; i < 40; i++) {
        char path[32];
        snprintf(path, sizeof path, "/gone/%02d.so", (int)i);
        map(OTHER_CODE + i * MAPPING_SIZE, path, 0);
        sample_at(OTHER_CODE + i * MAPPING_SIZE, 1);
    }
    sample_at(IN_LEAF, 200);
    sample_at(IN_RED_ZONE, 1);
    sample_at(IN_UNNAMED, 1);
    const char *text = advice();
    assert_contains(text, "The same goes for 39 more files. (wins 40 samples)\n");
    assert_contains(text, "  and 2 more; --json lists all\n");
    assert_lacks(text, "1 sample");
    assert_lacks(expect_status(0, "stats").out, "looked at");
    assert_contains(expect_status(0, "stats --json").out, "-mno-red-zone");
    assert_lacks(expect_status(0, "--format html").out, "-mno-red-zone");
}
