/* The whole program on every container, and on recordings that are cut, changed or lossy. */
#include "perfdata/reading.h"

enum {
    ROUNDS = 10,
    SAMPLES = 24 * ROUNDS,
};

static bool is_directory(enum container container)
{
    return container == CONTAINER_DIRECTORY || container == CONTAINER_COMPRESSED_DIRECTORY;
}

static uint64_t total_weight(const char *folded)
{
    uint64_t total = 0;
    for (const char *end; (end = strchr(folded, '\n')); folded = end + 1)
        total += strtoull(memrchr(folded, ' ', (size_t)(end - folded)), NULL, 10);
    return total;
}

Test(cli_containers, all_print_the_same_by_name_redirected_and_piped)
{
    static const char *const ways[][2] = {{"", "input"}, {"", "- <input"}, {"cat input |", "-"}};
    struct builder builder = build_workload(ROUNDS, 64, false, true);
    builder_write(&builder, "plain", CONTAINER_FILE);
    const char *expected = run_command(PROGRAM " --format script plain").out;
    assert_contains(expected, "/absent/app");
    for (enum container container = 0; container < CONTAINER_COUNT; container++) {
        run_command("rm -rf input");
        builder_write(&builder, "input", container);
        for (size_t i = 0; i < (is_directory(container) ? 1 : COUNT_OF(ways)); i++) {
            struct command_result result =
                run_command("%s " PROGRAM " --format script %s", ways[i][0], ways[i][1]);
            cr_assert_eq(result.status, container == CONTAINER_KILLED ? 3 : 0, "%s", result.err);
            cr_assert(strcmp(result.out, expected) == 0, "container %u, way %zu", container, i);
        }
    }
    builder_free(&builder);
}

Test(cli_containers, a_cut_recording_gives_the_samples_before_the_cut_and_status_3)
{
    struct builder builder = build_workload(ROUNDS, 64, false, true);
    size_t size;
    const char *whole = read_file(builder_write(&builder, "whole", CONTAINER_FILE), &size);
    const char *records = memmem(whole, size, builder.bytes.items, builder.bytes.count);
    /* The first 8 records are samples. */
    size_t torn = (size_t)(records - whole) + builder.records.items[5].offset;
    write_scratch_file("cut", whole, torn + 20);
    struct command_result result = run_command(PROGRAM " cut");
    cr_assert_eq(result.status, 3);
    cr_assert_eq(total_weight(result.out), 5);
    char *message = format_string("cut: ends early at byte %zu: the file is shorter", torn);
    assert_contains(result.err, message);
    free(message);

    write_scratch_file("cut", whole, 50);
    result = run_command(PROGRAM " cut");
    cr_assert_eq(result.status, 2);
    cr_assert_str_empty(result.out);
    builder_free(&builder);
}

Test(cli_containers, changed_bytes_never_crash_it)
{
    struct builder builder = build_workload(1, 64, false, true);
    size_t size;
    const char *whole = read_file(builder_write(&builder, "whole", CONTAINER_FILE), &size);
    char *changed = allocate(size, 1);
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        memcpy(changed, whole, size);
        for (int i = 0; i < 30; i++)
            changed[next_random(&seed) % size] = (char)next_random(&seed);
        write_scratch_file("changed", changed, size);
        struct command_result result = run_command(PROGRAM " changed");
        cr_assert(result.status == 0 || result.status == 2 || result.status == 3, "round %d: %s",
                  round, result.err);
        if (result.status != 0)
            assert_contains(result.err, "changed: ");
    }
    free(changed);
    builder_free(&builder);
}

Test(cli_containers, unlike_events_stay_apart_and_a_hybrid_cpus_parts_add_up)
{
    static const struct built_event events[] = {
        {.name = "intel_pt//"},
        {"dummy:u", PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY},
        {.name = "cpu_core/cycles/"},
        {.name = "cpu_atom/cycles/"},
        {"page-faults", PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_PAGE_FAULTS},
    };
    struct builder builder = {0};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        builder_event(&builder, events[i]);
    builder_sample(&builder, (struct built_sample){1, 7, 7, .event = 4, .period = 500});
    builder_sample(&builder, (struct built_sample){2, 7, 7, .event = 2, .period = 30});
    builder_sample(&builder, (struct built_sample){3, 7, 7, .event = 3, .period = 4});
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    struct command_result result = run_command(PROGRAM);
    cr_assert_eq(total_weight(result.out), 34);
    assert_contains(result.err, "--event page-faults");
    cr_assert_eq(total_weight(run_command(PROGRAM " --event page-faults").out), 500);
    cr_assert_eq(total_weight(run_command(PROGRAM " --event cpu_atom/cycles/").out), 4);
    builder_free(&builder);
}

Test(cli_containers, lost_samples_are_reported_with_their_share_and_a_remedy)
{
    struct builder builder = build_workload(ROUNDS, 64, false, true);
    builder_begin(&builder, PERF_RECORD_LOST, 0);
    builder_put(&builder, 1, 8);
    builder_put(&builder, SAMPLES / 3, 8);
    builder_put_trailer(&builder, 7, 100000);
    builder_end(&builder);
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    struct command_result result = run_command(PROGRAM);
    cr_assert_eq(result.status, 0);
    assert_contains(result.err, "lost: 80 samples (25.0%)");
    assert_contains(result.err, " -m ");
    builder_free(&builder);
}

Test(cli_containers, a_recording_that_shrinks_while_it_is_read_gives_a_message)
{
    struct builder builder = build_workload(400, 64, false, true);
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    /* The program waits on its full output pipe while the file is emptied. */
    struct command_result result =
        run_command("{ " PROGRAM " -j1 --format script; echo $? >status; } | "
                    "{ head -c 1; : >perf.data; cat; } >/dev/null; cat status");
    cr_assert_str_eq(result.out, "2\n", "%s%s", result.out, result.err);
    assert_contains(result.err, "shrank");
    builder_free(&builder);
}
