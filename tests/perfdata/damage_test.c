#include "reading.h"

#include "perfdata/format.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

enum {
    CUTS = 1000,
    ROUNDS = 12,
    SAMPLES = 24 * ROUNDS,
};

static void assert_refused(const char *path, const char *cause, const char *way_out)
{
    struct error error;
    cr_assert_null(recording_open(path, &error), "%s", path);
    const char *message = error.message;
    assert_contains(message, strcmp(path, "-") == 0 ? "standard input" : path);
    assert_contains(message, cause);
    assert_contains(message, way_out);
}

Test(damage, unusable_input_is_refused_with_its_cause_and_a_way_out)
{
    assert_refused(scratch_path("absent"), "No such file", "perf-unwind record");
    assert_refused(write_scratch_file("empty", "", 0), "empty", "record again");
    assert_refused("/dev/null", "empty", "record again");
    assert_refused(write_scratch_file("text", "a;b 1\n", 6), "not a perf recording", "perf record");
    assert_refused("/proc/self/exe", "it is a program", "perf record");
    assert_refused(write_scratch_file("packed", "\x1f\x8b\x08", 3), "gzip data", "gzip -dc");
    assert_refused(write_scratch_file("stub", "PERFILE2h", 9), "byte 9", "record it again");
    assert_refused(scratch_folder(), "not a recording", "name the perf.data file");
}

Test(damage, an_unreadable_file_is_refused)
{
    const char *path = write_scratch_file("private", "PERFILE2", 8);
    cr_assert_eq(chmod(path, 0), 0);
    cr_assert_eq(chmod(scratch_folder(), 0755), 0);
    bool is_root = geteuid() == 0;
    if (is_root && seteuid(65534) != 0)
        cr_skip_test("root can read any file");
    assert_refused(path, "Permission denied", "chown");
    cr_assert(!is_root || seteuid(0) == 0);
}

Test(damage, a_terminal_on_standard_input_is_refused)
{
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    if (terminal < 0)
        cr_skip_test("there are no pseudo-terminals");
    cr_assert_eq(dup2(terminal, STDIN_FILENO), STDIN_FILENO);
    assert_refused("-", "terminal", "-o -");
}

Test(damage, a_directorys_header_alone_is_refused)
{
    struct builder builder = build_workload(1, 64, false, true);
    builder_write(&builder, "threads", CONTAINER_DIRECTORY);
    assert_refused(scratch_path("threads/data"), "data.N", "name the directory");
    run_command("rm threads/data.*");
    assert_refused(scratch_path("threads"), "data.N", "copy those too");
    builder_free(&builder);
}

Test(damage, a_failure_to_spool_says_so)
{
    struct builder builder = build_workload(1, 64, false, true);
    const char *pipe = through_pipe(builder_write(&builder, "file", CONTAINER_FILE));
    setenv("TMPDIR", scratch_path("absent"), 1);
    assert_refused(pipe, "temporary file", "TMPDIR");
    builder_free(&builder);
}

static size_t samples_within(const struct builder *builder, size_t size)
{
    size_t samples = 0;
    ARRAY_FOREACH(record, &builder->records) {
        const uint8_t *data = (const uint8_t *)builder->bytes.items + record->offset;
        samples += record->offset + record->size <= size &&
                   raw_record_at(data, false).type == PERF_RECORD_SAMPLE;
    }
    return samples;
}

static bool is_between_records(const struct builder *builder, size_t offset)
{
    ARRAY_FOREACH(record, &builder->records) {
        if (record->offset == offset)
            return true;
    }
    return false;
}

static void check_cuts(enum container container)
{
    struct builder builder = build_workload(ROUNDS, 64, false, true);
    const char *path = builder_write(&builder, "cut", container);
    size_t size;
    const char *whole = read_file(path, &size);
    const char *records = memmem(whole, size, builder.bytes.items, builder.bytes.count);
    size_t start = (size_t)(records - whole);
    for (size_t i = CUTS; i-- > 0;) {
        size_t cut = start + i * (size - start) / CUTS;
        cr_assert_eq(truncate(path, (off_t)cut), 0);
        struct reading reading = read_whole(path);
        cr_assert_eq(reading.samples, samples_within(&builder, cut - start), "cut at %zu", cut);
        cr_assert(reading.in_order);
        /* A pipe does not say how long it is. */
        if (container != CONTAINER_PIPE || !is_between_records(&builder, cut - start))
            assert_contains(reading.damage, "ends early at byte");
        reading_free(&reading);
    }
    builder_free(&builder);
}

Test(damage, a_cut_file_yields_exactly_the_samples_before_the_cut)
{
    check_cuts(CONTAINER_FILE);
    check_cuts(CONTAINER_PIPE);
}

Test(damage, a_cut_compressed_file_yields_more_the_later_the_cut)
{
    struct builder builder = build_workload(ROUNDS, 64, false, true);
    size_t size;
    const char *whole = read_file(builder_write(&builder, "whole", CONTAINER_COMPRESSED), &size);
    size_t samples = 0;
    for (size_t i = 0; i < CUTS; i++) {
        struct error error;
        const char *path = write_scratch_file("cut", whole, i * size / CUTS);
        struct recording *recording = recording_open(path, &error);
        cr_assert(recording || samples == 0, "%s", error.message);
        if (!recording)
            continue;
        struct reading reading = read_rest(recording);
        cr_assert_geq(reading.samples, samples);
        samples = reading.samples;
        assert_contains(reading.damage, "ends early at byte");
        reading_free(&reading);
    }
    cr_assert_eq(samples, SAMPLES);
    builder_free(&builder);
}

/* Sets `size` bytes at `offset` in the 100th record, and checks the report of it. */
static void check_overwritten(size_t offset, int byte, size_t size, const char *cause,
                              size_t samples_lost)
{
    struct builder builder = build_workload(ROUNDS, 64, false, false);
    builder_event(&builder, (struct built_event){.name = "other"});
    size_t record = builder.records.items[100].offset;
    memset(builder.bytes.items + record + offset, byte, size);
    for (enum container container = CONTAINER_FILE; container <= CONTAINER_COMPRESSED;
         container++) {
        const char *path = builder_write(&builder, "damaged", container);
        struct reading reading = read_whole(through_pipe(path));
        cr_assert_eq(reading.samples, SAMPLES - samples_lost, "%zu: %s", reading.samples, cause);
        assert_contains(reading.damage, cause);
        size_t file_size;
        const char *file = read_file(path, &file_size);
        const char *records = memmem(file, file_size, builder.bytes.items, builder.bytes.count);
        char place[64] = "inside the compressed record at byte";
        if (records)
            snprintf(place, sizeof place,
                     "damaged at byte %zu:", (size_t)(records - file) + record);
        assert_contains(reading.damage, place);
        reading_free(&reading);
    }
    builder_free(&builder);
}

Test(damage, reading_goes_on_after_a_fault_and_names_its_offset)
{
    check_overwritten(6, 0, 2, "impossible type or size", 1);
    check_overwritten(0, 0xee, 4, "impossible type or size", 1);
    check_overwritten(0, 0, 4096, "impossible type or size", 14);
    check_overwritten(8, 0x55, 8, "none of the recording's events", 1);
    check_overwritten(56, 0xff, 8, "do not fit", 1);
}

Test(damage, changed_bytes_cost_little_beyond_their_own_records)
{
    enum {
        CHANGES = 4
    };
    struct builder builder = build_workload(ROUNDS, 64, false, true);
    size_t size;
    const char *whole = read_file(builder_write(&builder, "whole", CONTAINER_FILE), &size);
    const char *records = memmem(whole, size, builder.bytes.items, builder.bytes.count);
    char *changed = allocate(size, 1);
    uint64_t seed = 1;
    int costly_rounds = 0;
    for (int round = 0; round < 1000; round++) {
        memcpy(changed, whole, size);
        for (int i = 0; i < CHANGES; i++) {
            size_t at = (size_t)(records - whole) + next_random(&seed) % builder.bytes.count;
            changed[at] = (char)next_random(&seed);
        }
        struct reading reading = read_whole(write_scratch_file("changed", changed, size));
        cr_assert_leq(reading.samples, SAMPLES);
        costly_rounds += reading.samples < SAMPLES - CHANGES;
        reading_free(&reading);
    }
    /* A wrong size can lead exactly to a later record, or to bytes that pass for one. */
    cr_assert_leq(costly_rounds, 10, "%d", costly_rounds);
    free(changed);
    builder_free(&builder);
}

Test(damage, corrupt_compressed_data_keeps_what_came_before)
{
    struct builder builder = build_workload(1, 64, false, true);
    builder_begin(&builder, TYPE_COMPRESSED2, 0);
    builder_put(&builder, 70000, 8);
    builder_end(&builder);
    struct reading reading = read_whole(builder_write(&builder, "z", CONTAINER_COMPRESSED_PIPE));
    cr_assert_eq(reading.samples, 24);
    assert_contains(reading.damage, "larger than its record");
    reading_free(&reading);
    builder_free(&builder);
}

Test(damage, perfs_messages_among_piped_records_are_no_damage)
{
    static const char message[] = "[ perf record: Woken up 1 times to write data ]\n";
    struct builder builder = {0};
    for (uint64_t time = 1; time <= 2; time++) {
        builder_sample(&builder, (struct built_sample){.time = time});
        builder_append(&builder, message, strlen(message));
    }
    struct reading reading = read_whole(builder_write(&builder, "pipe", CONTAINER_PIPE));
    cr_assert_eq(reading.samples, 2);
    cr_assert_null(reading.damage, "%s", reading.damage);
    reading_free(&reading);
    builder_free(&builder);
}

Test(damage, a_pipe_is_found_again_at_an_event_a_name_or_a_mapping)
{
    static const char junk[4] = {0};
    struct builder builder = {0};
    builder_end_round(&builder);
    builder_append(&builder, junk, sizeof junk);
    builder_comm(&builder, 1, (struct comm_record){7, 7, "app", true});
    builder_append(&builder, junk, sizeof junk);
    builder_mapping(&builder, 2, (struct mapping_record){7, 7, .path = "/app"});
    builder_write(&builder, "pipe", CONTAINER_PIPE);
    /* perf inject puts four stray bytes here when it meets tracepoints. */
    run_command("{ head -c 16 pipe; printf 0000; tail -c +17 pipe; } >stray");
    struct reading reading = read_whole(scratch_path("stray"));
    cr_assert_str_eq(reading.lines.items, "1 exec 7/7 app\n2 mapping 7 0+0@0 /app id= inode=0\n");
    assert_contains(reading.damage, "byte 16:");
    assert_contains(reading.damage, "the first of 3 faults");
    reading_free(&reading);
    builder_free(&builder);
}

Test(damage, a_gap_among_a_directorys_files_is_reported)
{
    struct builder builder = build_workload(1, 64, false, true);
    const char *path = builder_write(&builder, "threads", CONTAINER_DIRECTORY);
    run_command("rm threads/data.1");
    struct reading reading = read_whole(path);
    cr_assert_eq(reading.samples, 16);
    assert_contains(reading.damage, "threads/data.1: ends early at byte 0: the file is missing");
    reading_free(&reading);
    builder_free(&builder);
}

Test(damage, a_torn_compressed_record_gives_its_whole_blocks)
{
    struct builder plain = build_workload(2, 8192, false, false);
    char packed[RECORD_SIZE_MAX / 2];
    size_t size = ZSTD_compress(packed, sizeof packed, plain.bytes.items, plain.bytes.count, 1);
    cr_assert_not(ZSTD_isError(size));
    struct builder builder = {0};
    builder_begin(&builder, TYPE_COMPRESSED, 0);
    text_append(&builder.bytes, packed, size);
    builder_end(&builder);
    builder_write(&builder, "whole", CONTAINER_PIPE);
    run_command("head -c -10 whole >torn");
    struct reading reading = read_whole(scratch_path("torn"));
    cr_assert(reading.samples >= 24 && reading.samples < 48, "%zu", reading.samples);
    assert_contains(reading.damage, "its last record is incomplete");
    reading_free(&reading);
    builder_free(&builder);
    builder_free(&plain);
}
