#include "support/builder.h"
#include "support/support.h"

#include <inttypes.h>
#include <linux/perf_event.h>

enum {
    JIT = 0x10000,
    FUNCTION_SIZE = 16,
    SAMPLES = 6000,
    DEEPEST = 40,
};

/* Their order as a line's last word differs from that before a `;`. */
static const char *const names[] = {"a", "a2", "a.b", "a<b>", "a b", "b", "a"};

/* Gives the lines that it must fold to, unsorted and one for each sample. */
static void write_varied_recording(struct text *lines)
{
    struct text map = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        text_printf(&map, "%zx %x %s\n", JIT + i * FUNCTION_SIZE, FUNCTION_SIZE, names[i]);
    run_command("mkdir tmp");
    write_scratch_file("tmp/perf-7.map", map.items, map.count);
    array_free(&map);

    struct builder builder = {0};
    builder_mapping(
        &builder, 1,
        (struct mapping_record){7, 7, JIT, 0x1000, .path = "//anon", .executable = true});
    uint64_t seed = 1;
    for (uint64_t time = 2; time < 2 + SAMPLES; time++) {
        uint64_t chain[1 + DEEPEST] = {(uint64_t)PERF_CONTEXT_USER};
        size_t depth = 1 + next_random(&seed) % (time % 2 ? DEEPEST : 3);
        int32_t tid = 7 + (int32_t)(next_random(&seed) % 3);
        text_printf(lines, ":%" PRId32, tid);
        for (size_t i = depth; i > 0; i--) {
            size_t function = next_random(&seed) % COUNT_OF(names);
            chain[i] = JIT + function * FUNCTION_SIZE + 1 + next_random(&seed) % 4;
            text_printf(lines, ";%s", names[function]);
        }
        text_append_string(lines, "\n");
        builder_sample(&builder, (struct built_sample){time, 7, tid, .chain = chain,
                                                       .chain_count = 1 + depth});
    }
    builder_write(&builder, "perf.data", CONTAINER_FILE);
    builder_free(&builder);
}

/* It has enough stacks for each worker's to be folded as a part. */
Test(folded, many_stacks_are_summed_and_sorted_alike_by_any_number_of_threads)
{
    struct text lines = {0};
    write_varied_recording(&lines);
    write_scratch_file("lines", lines.items, lines.count);
    array_free(&lines);
    run_command("LC_ALL=C sort lines | uniq -c | sed -E 's/^ *([0-9]+) (.*)/\\2 \\1/' >expected");
    for (unsigned threads = 1; threads < 8; threads++) {
        struct command_result result = run_command(
            PROGRAM " -q -j%u --symfs . --weight samples perf.data | cmp - expected", threads);
        cr_expect_eq(result.status, 0, "-j%u: %s%s", threads, result.out, result.err);
    }
}
