/* --format perf: what is written reads back as the recording did, in our reader and in perf's. */
#include "cli/scene.h"
#include "formats/perf.h"
#include "perfdata/notes.h"
#include "perfdata/reading.h"
#include "support/encoder.h"
#include "support/fixtures.h"

#include <fcntl.h>
#include <unistd.h>

#define STORED FIXTURES "/notes/"
#define KERNEL UINT64_C(0xffffffff81000000)
#define JIT UINT64_C(0x7f0000001000)

static const char *output_of(const char *options, const char *input)
{
    struct command_result result = run_command(PROGRAM " %s %s", options, input);
    cr_assert_eq(result.status, 0, "%s %s: %s", options, input, result.err);
    return result.out;
}

static void convert(const char *options, const char *input)
{
    struct command_result result =
        run_command(PROGRAM " --format perf %s %s >small", options, input);
    cr_assert_eq(result.status, 0, "%s %s: %s", options, input, result.err);
}

/* Every sample with its time, outcome, names and lines, but without the addresses. */
static const char *samples_of(const char *options, const char *input)
{
    return run_command(PROGRAM " --format script --show-outcome --lines %s %s | "
                               "sed 's/^\\t *[0-9a-f]*//'",
                       options, input)
        .out;
}

/* Reading gets `search` alone. Returns the folded stacks. */
static const char *assert_reads_back(const char *search, const char *options, const char *input)
{
    char *all = format_string("%s %s", search, options);
    convert(all, input);
    const char *samples = samples_of(all, input);
    cr_assert_str_not_empty(samples);
    cr_assert(strcmp(samples_of(search, "small"), samples) == 0, "%s %s", all, input);
    const char *folded = run_command(PROGRAM " --annotate all --addresses %s %s", all, input).out;
    cr_assert_str_eq(run_command(PROGRAM " --annotate all --addresses %s small", search).out,
                     folded);
    free(all);
    return folded;
}

static bool file_holds(const char *name, const void *part, size_t size)
{
    size_t file_size;
    const char *bytes = read_file(scratch_path(name), &file_size);
    return memmem(bytes, file_size, part, size) != NULL;
}

Test(perf_format, inlined_calls_signal_frames_and_causes_survive)
{
    assert_contains(assert_reads_back("--symfs " FIXTURES "/demo/root", "", DEMO_RECORDING),
                    "_[i]");
    const char *causes =
        assert_reads_back("--symfs " FIXTURES "/causes/root", "", CAUSES_RECORDING);
    assert_contains(causes, "[truncated: other-stack];signal_on_other_stack;return_from_signal;");
    assert_contains(causes, "[truncated: missing-file]");
}

Test(perf_format, borrowed_frames_survive)
{
    assert_contains(assert_reads_back("--symfs " FIXTURES "/demo/root",
                                      "--stitch --stack-limit 600", DEMO_RECORDING),
                    "_start_[s]");
}

Test(perf_format, arm_recordings_read_back)
{
    static const char *const names[] = {"aarch64-signed", "arm-exidx", "arm-stripped"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        run_command("rm -rf *; tar -xf " FIXTURES "/arm/emulated.tar.xz --strip-components 1 "
                    "fixture-%s",
                    names[i]);
        assert_reads_back("--symfs .", "", "perf.data");
    }
}

Test(perf_format, every_container_and_byte_order_reads_back_from_a_file_and_a_pipe)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        struct builder builder = build_workload(40, 64, swapped, true);
        const char *expected = samples_of("", builder_write(&builder, "plain", CONTAINER_FILE));
        for (enum container container = 0; container < CONTAINER_COUNT; container++) {
            run_command("rm -rf input");
            builder_write(&builder, "input", container);
            cr_assert_eq(run_command(PROGRAM " --format perf input >small").status,
                         container == CONTAINER_KILLED ? 3 : 0);
            run_command(PROGRAM " --format perf input | cat >piped");
            cr_assert(strcmp(samples_of("", "small"), expected) == 0, "container %u", container);
            cr_assert(strcmp(samples_of("", "piped"), expected) == 0, "container %u", container);
            expect_status(0, "small piped");
        }
        builder_free(&builder);
    }
}

Test(perf_format, the_bytes_are_the_same_for_any_number_of_threads_and_when_converted_again)
{
    convert("-j1 --stitch" DEMO, "");
    run_command("mv small one");
    convert("-j3 --stitch" DEMO, "");
    cr_assert_eq(run_command("cmp one small").status, 0);
    assert_reads_back("--symfs " FIXTURES "/demo/root", "", "one");
    cr_assert_eq(run_command("cmp one small").status, 0);
}

Test(perf_format, kernel_frames_guests_and_every_event_survive)
{
    static const uint64_t kernel[] = {(uint64_t)PERF_CONTEXT_KERNEL, KERNEL + 1, KERNEL + 0x41};
    struct builder scene = scene_begin();
    struct built_sample in_kernel = {
        .ip = kernel[1], .in_kernel = true, .chain = kernel, .chain_count = COUNT_OF(kernel)};
    scene_add(&scene, in_kernel);
    in_kernel.abi = SAMPLE_ABI_64;
    in_kernel.registers[BUILT_X86_IP] = IN_START;
    in_kernel.registers[BUILT_X86_SP] = 0x7ffc00001000;
    scene_add(&scene, in_kernel);
    in_kernel.chain_count = 0;
    scene_add(&scene, in_kernel);
    in_kernel.in_guest = true;
    scene_add(&scene, in_kernel);
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}, .event = 1});
    scene_end(&scene);
    write_text("kallsyms", "ffffffff81000000 T inner\nffffffff81000020 T entry\n"
                           "ffffffff81001000 T _etext\n");
    cr_assert_str_eq(assert_reads_back("--kallsyms kallsyms", "", "perf.data"),
                     "app;_start;[guest]_[k] 10\napp;_start;entry_[k];inner_[k] 10\n"
                     "app;_start;inner_[k] 10\napp;entry_[k];inner_[k] 10\n");
    assert_prints("--event page-faults small", "app;_start;outer;leaf 10\n");

    run_command(
        "mkdir -p folder/kcore_dir; cp perf.data folder/data; mv kallsyms folder/kcore_dir");
    convert("", "folder");
    run_command("rm -r folder");
    assert_contains(output_of("--annotate kernel", "small"), "_start;entry_[k];inner_[k] 10");
}

Test(perf_format, filters_leave_samples_out_unless_others_depend_on_them)
{
    assert_reads_back("--symfs " FIXTURES "/demo/root", "--time 20%-30%", DEMO_RECORDING);

    struct builder builder = {0};
    for (int i = 0; i < 2; i++)
        builder_event(&builder,
                      (struct built_event){.name = i ? "member" : "leader",
                                           .fields = BUILT_DWARF_FIELDS | PERF_SAMPLE_READ,
                                           .read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID});
    builder_sample(&builder, (struct built_sample){1, 7, 7, .counters = {5, 50}});
    builder_sample(&builder, (struct built_sample){2, 8, 8, .counters = {7, 90}});
    builder_write(&builder, "group", CONTAINER_FILE);
    builder_free(&builder);
    assert_reads_back("", "", "group");
    assert_prints("--event member small", ":7 50\n:8 40\n");
    assert_contains(expect_status(2, "--format perf --pid 8 -o part group").err,
                    "none can be left out");
}

Test(perf_format, neither_the_stack_nor_the_registers_are_in_it)
{
    const char secret[] = "hunter2!";
    struct built_sample sample = {1, 7, 7, .abi = SAMPLE_ABI_64,
                                  .stack = {(const uint8_t *)"........hunter2!", 16}};
    memcpy(&sample.registers[BUILT_X86_BX], secret, 8);
    struct builder builder = {0};
    builder_sample(&builder, sample);
    builder_begin(&builder, PERF_RECORD_SAMPLE, 0); /* too short to be decoded */
    builder_put_string(&builder, secret);
    builder_end(&builder);
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
    cr_assert(file_holds("perf.data", secret, 8));
    expect_status(3, "--format perf -o small");
    cr_assert_not(file_holds("small", secret, 8));
    assert_contains(expect_status(0, "small").err, "1 sample");
}

Test(perf_format, other_records_and_their_payloads_pass_through)
{
    static const uint32_t types[] = {PERF_RECORD_SWITCH, PERF_RECORD_NAMESPACES, 63, 200};
    struct builder builder = {.kernel_release = "6.1.0-own"};
    builder_event(&builder, (struct built_event){.fields = BUILT_DWARF_FIELDS | PERF_SAMPLE_RAW});
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        builder_begin(&builder, types[i], 0);
        builder_put_trailer(&builder, 7, 10 - i);
        builder_end(&builder);
    }
    builder_begin(&builder, TYPE_AUXTRACE, 0);
    builder_put(&builder, 16, 8);
    builder_end(&builder);
    builder_append(&builder, "a hardware trace", 16);
    builder_sample(&builder, (struct built_sample){20, 7, 7, .abi = SAMPLE_ABI_64,
                                                   .raw = {(const uint8_t *)"field values", 12}});
    for (enum container container = 0; container <= CONTAINER_PIPE; container++) {
        convert("", builder_write(&builder, "perf.data", container));
        for (size_t i = 0; i <= COUNT_OF(types); i++) {
            struct built_record record = builder.records.items[i];
            cr_assert(file_holds("small", builder.bytes.items + record.offset, record.size));
        }
        cr_assert(file_holds("small", "a hardware trace", 16));
        cr_assert(file_holds("small", "field values", 12));
        struct reading reading = read_whole(scratch_path("small"));
        cr_assert_str_eq(reading.info->kernel_release, "6.1.0-own");
        cr_assert_eq(reading.info->events.items->stack_size, 0);
        reading_free(&reading);
    }
    builder_free(&builder);
}

Test(perf_format, a_table_that_claims_endless_events_is_damage, .timeout = 10)
{
    struct builder builder = build_workload(1, 64, false, true);
    for (int i = 0; i < 20; i++) {
        builder_begin(&builder, TYPE_FEATURE, 0);
        builder_put(&builder, FEATURE_EVENT_DESCRIPTIONS, 8);
        builder_put(&builder, UINT32_MAX, 4);
        builder_put(&builder, 0, 4);
        builder_end(&builder);
    }
    builder_write(&builder, "perf.data", CONTAINER_PIPE);
    builder_free(&builder);
    assert_contains(expect_status(3, "--format perf -o small").err, "event names is malformed");
}

static void add_jit_sample(struct builder *builder, uint64_t time, uint64_t pc)
{
    builder_sample(builder, (struct built_sample){
                                time, 7, 7, .ip = pc, .abi = SAMPLE_ABI_64,
                                .registers = {[BUILT_X86_IP] = pc, [BUILT_X86_SP] = 0x7ffc0000},
                                .stack = {(const uint8_t[16]){0}, 16}});
}

static struct builder begin_jit(void)
{
    struct builder builder = {0};
    builder_event(&builder, (struct built_event){.name = "cpu-clock", .stack_size = 16});
    builder_mapping(&builder, 1,
                    (struct mapping_record){7, 7, JIT, 0x10000, 0, "//anon", .executable = true});
    run_command("mkdir -p tmp");
    return builder;
}

Test(perf_format, names_from_a_perf_map_outlive_it_and_ignore_its_successor)
{
    struct builder builder = begin_jit();
    for (uint64_t i = 0; i < 3; i++)
        add_jit_sample(&builder, 10 + i, JIT + 0x100 * i + 4);
    const uint64_t chain[] = {(uint64_t)PERF_CONTEXT_USER, JIT, JIT + 0x10};
    builder_sample(&builder, (struct built_sample){20, 7, 7, .chain = chain, .chain_count = 3});
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
    write_text("tmp/perf-7.map", "7f0000001000 10 f\n7f0000001100 10 old\n7f0000001100 10 new\n");
    const char *folded = assert_reads_back("--symfs .", "", "perf.data");
    assert_contains(folded, ":7;f_[j];f_[j] 1");
    assert_contains(folded, "[ambiguous JIT code <");
    assert_contains(folded, "[perf-7.map <7f0000001204>]");
    write_text("tmp/perf-7.map", "7f0000001000 1000 of another process\n");
    assert_prints("--symfs . --annotate all --addresses small", folded);
}

static void encode_load(struct encoder out, uint64_t time, const char *name, uint32_t line)
{
    const uint64_t lines[][2] = {{2, 4}, {56, 4},  {time, 8}, {JIT, 8},
                                 {1, 8}, {JIT, 8}, {line, 4}, {0, 4}};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        encode(out, lines[i][0], lines[i][1]);
    encode_string(out, "app.js");
    const uint64_t load[][2] = {{0, 4},   {80, 4},  {time, 8}, {7, 4},   {7, 4},
                                {JIT, 8}, {JIT, 8}, {16, 8},   {time, 8}};
    for (size_t i = 0; i < COUNT_OF(load); i++)
        encode(out, load[i][0], load[i][1]);
    encode_string(out, name);
    encode_zeroes(out, 16);
}

Test(perf_format, names_and_lines_from_a_jitdump_outlive_it)
{
    struct text dump = {0};
    struct encoder out = {&dump, false};
    const uint64_t header[] = {0x4a695444, 1, 40, 62, 0, 7, 2, 0, 0, 0};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        encode(out, header[i], 4);
    encode_load(out, 10, "first", 3);
    encode_load(out, 30, "second", 9);
    struct builder builder = begin_jit();
    write_scratch_file("tmp/jit-7.dump", dump.items, dump.count);
    array_free(&dump);
    builder_mapping(
        &builder, 2,
        (struct mapping_record){7, 7, 0x5000, 0x1000, 0, "/tmp/jit-7.dump", .executable = true});
    add_jit_sample(&builder, 20, JIT);
    add_jit_sample(&builder, 40, JIT);
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
    const char *folded = output_of("--symfs . --lines", "perf.data");
    assert_contains(folded, "first (app.js:3)");
    assert_contains(folded, "second (app.js:9)");
    assert_reads_back("--symfs .", "", "perf.data");
    run_command("rm -r tmp");
    assert_prints("--symfs . --lines small", folded);
    assert_lacks(expect_status(0, "--symfs . small").err, "jit-7.dump");
}

/* Pipes it in, and waits until part of the output is written before it runs `meanwhile`. */
static struct command_result convert_slowly(const char *options, const char *meanwhile)
{
    return run_command("mkfifo pipe; " PROGRAM " --format perf %s - <pipe >small & exec 3>pipe; "
                       "cat perf.data >&3; until " PROGRAM " -q small 2>&1 | grep -q '^:7'; "
                       "do sleep 0.05; done; %s; exec 3>&-; wait",
                       options, meanwhile);
}

static void write_long_jit_stream(void)
{
    struct builder builder = begin_jit();
    for (uint64_t i = 0; i < 8000; i++) {
        add_jit_sample(&builder, 10 + i, JIT + i % 2 * 0x100);
        if (i % 100 == 0)
            builder_end_round(&builder);
    }
    builder_write(&builder, "perf.data", CONTAINER_PIPE);
    builder_free(&builder);
    write_text("tmp/perf-7.map", "7f0000001000 10 early\n");
}

Test(perf_format, a_name_that_reaches_the_map_after_its_samples_is_kept, .timeout = 60)
{
    write_long_jit_stream();
    convert_slowly("--symfs .", "echo 7f0000001100 10 late >>tmp/perf-7.map; sleep 0.2");
    run_command("rm -r tmp");
    assert_prints("--no-marks small", ":7;early 4000\n:7;late 4000\n");
    assert_lacks(output_of("--format script", "small"), "[unknown]");
}

Test(perf_format, a_killed_writer_leaves_a_readable_file, .timeout = 60)
{
    write_long_jit_stream();
    convert_slowly("--symfs .", "kill -KILL $!");
    struct command_result result = expect_status(3, "--no-marks small");
    assert_contains(result.out, ":7;early ");
    assert_contains(result.err, "perf-unwind did not finish it");
}

Test(perf_format, a_full_disk_leaves_a_readable_file_and_a_message)
{
    write_long_jit_stream();
    struct command_result result =
        run_command("prlimit --fsize=400000 " PROGRAM " --symfs . --format perf >small");
    cr_assert_eq(result.status, 2);
    assert_contains(result.err, "standard output: cannot write: File too large");
    result = expect_status(3, "--no-marks small");
    assert_contains(result.out, ":7;early ");
    assert_contains(result.err, "perf-unwind did not finish it");
    assert_contains(result.err, "of cpu-clock");
}

Test(perf_format, a_lost_sample_gives_its_outcome_to_no_other)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_TWIN, IN_LEAF}, .copied = 8});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_LEAF}});
    scene_end(&scene);
    convert("", "perf.data");
    size_t size;
    char *bytes = (char *)read_file(scratch_path("small"), &size);
    char *time = memmem(bytes, size, &(uint64_t){2000000000}, 8);
    time[-32] = 63; /* the second sample's type */
    write_scratch_file("small", bytes, size);
    assert_prints("small", "app;_start;leaf 10\napp;_start;outer;leaf 10\n");
}

Test(perf_format, a_file_that_was_another_build_gives_no_names_later)
{
    struct builder scene = scene_begin();
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
    scene_end(&scene);
    run_command("cp subject right; echo 'int main() {}' | cc -x c -static - -o subject");
    const char *folded = assert_reads_back("", "", "perf.data");
    assert_contains(folded, "[truncated: file-mismatch];[subject");
    run_command("cp right subject");
    assert_prints("--annotate all --addresses small", folded);
}

static void note_file(void *context, const struct module *module, struct build_id id)
{
    text_printf(context, "%s %s\n", last_path_part(module->path), build_id_format(&id).hex);
}

Test(perf_format, a_pipe_gets_the_build_ids_of_the_files_in_its_stacks)
{
    struct builder scene = scene_begin();
    builder_mapping(&scene, 3,
                    (struct mapping_record){SCENE_PID, SCENE_PID, 0x900000, 0x1000, 0, "/bin/sh",
                                            .executable = true});
    scene_sample(&scene, (struct scene_sample){.chain = {IN_OUTER, IN_LEAF}});
    int input = open(through_pipe(builder_write(&scene, "perf.data", CONTAINER_PIPE)), O_RDONLY);
    builder_free(&scene);
    struct session_options options = {.threads = 2, .stack_limit = UINT32_MAX};
    perf_adjust_options(&options);
    struct session *session = session_create(&options);
    struct text files = {0};
    struct perf_output output = {creat(scratch_path("small"), 0600), "small", note_file, &files, 0};
    struct summary summary;
    struct error error;
    cr_assert_eq(perf_write(session, "perf", input, &output, &summary, &error), READ_WHOLE);
    cr_assert_eq(summary.counts.outcomes[OUTCOME_COMPLETE], 1);
    summary_free(&summary);
    session_destroy(session);
    close(input);
    close(output.descriptor);

    const char *id = run_command("readelf -n subject | sed -n 's/.*Build ID: //p'").out;
    cr_assert_str_eq(text_string(&files) + strlen("subject "), id);
    struct reading reading = read_whole(scratch_path("small"));
    struct build_id listed = recording_build_id(reading.recording, scratch_path("subject"));
    cr_assert(listed.size && starts_with(id, build_id_format(&listed).hex));
    cr_assert_eq(recording_build_id(reading.recording, "/bin/sh").size, 0);
    reading_free(&reading);
    array_free(&files);
}

Test(perf_format, perf_shows_our_stacks)
{
    require_program("perf");
    convert(DEMO, "");
    struct command_result theirs =
        run_command("perf script -i small --symfs " FIXTURES "/demo/root --no-inline -F ip,sym | "
                    "awk 'NF { print $2 }'");
    const char *ours = run_command(PROGRAM " --format script --no-inline" DEMO
                                           "| awk '/^\\t/ { sub(/[+].*/, \"\", $2); print $2 }'")
                           .out;
    assert_contains(ours, "parse_expression\nparse\nmain\n_start\n");
    cr_assert(strcmp(theirs.out, ours) == 0, "%s", theirs.err);
}

Test(perf_format, a_file_of_version_1_opens_whole)
{
#define AS_SAVED "--symfs " FIXTURES "/demo/root --annotate all --lines " STORED
    assert_prints(AS_SAVED "1-stitched.data", read_file(STORED "1-stitched.folded", NULL));
    assert_prints(AS_SAVED "1-names.data", read_file(STORED "1-names.folded", NULL));
}

Test(perf_format, options_that_need_the_dumps_are_said_to_have_no_effect)
{
    assert_contains(expect_status(0, "--stitch " STORED "1-names.data").err, "have no effect");
    assert_lacks(expect_status(0, STORED "1-names.data").err, "have no effect");
}

Test(perf_format, a_later_version_is_refused)
{
    size_t size;
    char *bytes = (char *)read_file(STORED "1-names.data", &size);
    char *signature = memmem(bytes, size, "perf-unwind", sizeof "perf-unwind");
    signature[sizeof "perf-unwind"] = NOTES_VERSION + 1;
    write_scratch_file("later", bytes, size);
    assert_contains(expect_status(2, "later").err, "later: a newer perf-unwind wrote it");
}

Test(perf_format, it_replaces_an_earlier_conversion_but_no_only_copy)
{
    expect_status(0, "--format perf -o small" DEMO);
    expect_status(0, "--format perf -o small" CAUSES);
    assert_contains(expect_status(2, "--format perf -o small small").err, "would overwrite");
    assert_contains(expect_status(2, "-o small" DEMO).err, "would overwrite");
    write_long_jit_stream();
    run_command("cat perf.data | " PROGRAM " --format perf -o live -");
    assert_contains(expect_status(2, "--format perf -o live" DEMO).err, "would overwrite");
    assert_contains(expect_status(2, "--format perf -o perf.data" DEMO).err, "would overwrite");
    assert_contains(expect_status(2, "--format perf" DEMO DEMO).err, "one recording at a time");
}
