#include "reading.h"

#include "base/table.h"
#include "perfdata/format.h"

#include <elf.h>
#include <stdio.h>

static void assert_same_records(const char *path, const struct reading *expected, bool is_whole)
{
    struct reading reading = read_whole(path);
    cr_assert(strcmp(reading.lines.items, expected->lines.items) == 0, "%s differs", path);
    cr_assert_eq(reading.info->elf_machine, EM_X86_64);
    cr_assert_str_eq(reading.info->events.items[0].name, "cpu-clock");
    if (is_whole)
        cr_assert_null(reading.damage, "%s", reading.damage);
    else
        assert_contains(reading.damage, "perf did not finish it");
    reading_free(&reading);
}

Test(containers, all_give_the_same_records_in_both_byte_orders_with_and_without_rounds)
{
    struct builder plain = build_workload(24, 8192, false, true);
    struct reading expected = read_built(&plain);
    cr_assert(expected.in_order);
    cr_assert_eq(expected.samples, 24 * 24);
    cr_assert(starts_with(expected.lines.items, "1 exec 7/7 app\n2 mapping 7 1000+2000@0"));
    for (unsigned variant = 0; variant < 4; variant++) {
        struct builder builder = build_workload(24, 8192, variant & 1, variant & 2);
        for (enum container container = 0; container < CONTAINER_COUNT; container++) {
            char name[32];
            snprintf(name, sizeof name, "variant-%u-container-%u", variant, container);
            const char *path = builder_write(&builder, name, container);
            assert_same_records(path, &expected, container != CONTAINER_KILLED);
            if (container != CONTAINER_DIRECTORY && container != CONTAINER_COMPRESSED_DIRECTORY)
                assert_same_records(through_pipe(path), &expected, container != CONTAINER_KILLED);
        }
        builder_free(&builder);
    }
    reading_free(&expected);
}

Test(containers, a_late_record_takes_the_same_place_in_a_file_as_in_a_pipe)
{
    struct builder builder = build_workload(36, 8192, false, true);
    builder_comm(&builder, 5, (struct comm_record){7, 7, "late", .exec = false});
    const char *path = builder_write(&builder, "input", CONTAINER_PIPE);
    builder_free(&builder);
    struct reading piped = read_whole(through_pipe(path));
    cr_assert_not(piped.in_order);
    assert_same_records(path, &piped, true);
    reading_free(&piped);
}

Test(containers, attrs_of_any_size_are_read)
{
    static const uint32_t sizes[] = {64, 72, 80, 96, 104, 112, 120, 128, 136, 144, 176, 1000};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        struct builder builder = {.attr_size = sizes[i / 2]};
        builder_event(&builder, (struct built_event){"first", .fields = BUILT_CHAIN_FIELDS});
        builder_event(&builder, (struct built_event){"second", .fields = BUILT_CHAIN_FIELDS});
        builder_sample(&builder, (struct built_sample){5, 7, 7, .event = 1});
        struct reading reading =
            read_whole(builder_write(&builder, "sized", i % 2 ? CONTAINER_PIPE : CONTAINER_FILE));
        cr_assert_str_eq(reading.lines.items, "5 sample #0 7/7 event=1 period=1 ip=0\n");
        cr_assert_str_eq(reading.info->events.items[1].name, "second");
        reading_free(&reading);
        builder_free(&builder);
    }
}

Test(containers, unknown_and_unaligned_records_and_trailing_payloads_are_stepped_over)
{
    static const uint32_t types[] = {PERF_RECORD_NAMESPACES, 40, 200, 32775};
    static const char payload[1 << 20];
    struct builder builder = {0};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        builder_begin(&builder, types[i], 0);
        builder_put(&builder, 0, i + 1);
        builder_end(&builder);
        builder_sample(&builder, (struct built_sample){.time = 1});
    }
    builder_begin(&builder, TYPE_AUXTRACE, 0);
    builder_put(&builder, sizeof payload, 8);
    builder_end(&builder);
    builder_append(&builder, payload, sizeof payload);
    builder_begin(&builder, TYPE_TRACING_DATA, 0);
    builder_put(&builder, 13, 4);
    builder_end(&builder);
    builder_append(&builder, payload, 13);
    builder_sample(&builder, (struct built_sample){.time = 1});
    for (enum container container = CONTAINER_FILE; container <= CONTAINER_PIPE; container++) {
        struct reading reading =
            read_whole(through_pipe(builder_write(&builder, "odd", container)));
        cr_assert_eq(reading.samples, COUNT_OF(types) + 1);
        cr_assert_null(reading.damage, "%s", reading.damage);
        reading_free(&reading);
    }
    builder_free(&builder);
}

Test(containers, a_kcore_directory_brings_its_kallsyms)
{
    struct builder builder = build_workload(1, 64, false, true);
    run_command("mkdir -p kcore/kcore_dir && touch kcore/kcore_dir/kallsyms");
    builder_write(&builder, "kcore/data", CONTAINER_FILE);
    struct reading reading = read_whole(scratch_path("kcore"));
    cr_assert_eq(reading.samples, 24);
    cr_assert_str_eq(reading.info->kallsyms_path, scratch_path("kcore/kcore_dir/kallsyms"));
    reading_free(&reading);
    builder_free(&builder);
}

Test(containers, mappings_injected_at_the_end_of_a_file_come_at_their_times)
{
    struct builder builder = build_workload(40, 8192, false, false);
    for (uint64_t time = 150000; time > 10000; time -= 10000)
        builder_mapping(&builder, time, (struct mapping_record){.path = "/jitted.so"});
    struct reading reading = read_built(&builder);
    cr_assert(reading.in_order);
    assert_contains(reading.lines.items, "\n20000 mapping");
    reading_free(&reading);
}

Test(containers, equal_times_keep_the_order_of_the_file)
{
    struct builder builder = {0};
    static const char *const names[] = {"c", "a", "d", "b"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        builder_comm(&builder, 2 - i % 2, (struct comm_record){7, 7, names[i], false});
    assert_lines(&builder, "1 comm 7/7 a\n1 comm 7/7 b\n2 comm 7/7 c\n2 comm 7/7 d\n");
}

Test(containers, samples_stay_in_place_until_they_are_released)
{
    struct builder builder = build_workload(24, 8192, false, true);
    const char *path = builder_write(&builder, "z", CONTAINER_COMPRESSED_PIPE);
    struct error error;
    struct recording *recording = recording_open(through_pipe(path), &error);
    struct held {
        struct bytes stack;
        uint64_t hash;
        struct loan loan;
    };
    ARRAY(struct held) held = {0};
    const size_t lag = 200;
    for (struct record record; recording_next(recording, &record);) {
        if (record.kind != RECORD_SAMPLE)
            continue;
        struct bytes stack = record.sample.stack;
        array_push(&held, (struct held){stack, hash_bytes(stack.data, stack.size),
                                        recording_end_batch(recording)});
        if (held.count <= lag)
            continue;
        const struct held *old = &held.items[held.count - lag];
        cr_assert_eq(hash_bytes(old->stack.data, old->stack.size), old->hash);
        recording_release(recording, &old->loan);
    }
    cr_assert_eq(held.count, 24 * 24);
    array_free(&held);
    recording_close(recording);
    builder_free(&builder);
}
