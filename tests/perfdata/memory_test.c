/* What the reader holds does not grow with the recording. Samples are released as they come. */
#include "reading.h"

#include "base/numbers.h"
#include "base/table.h"
#include "perfdata/chunks.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SHORT_ROUNDS = 120, /* 24 MB: enough to reach the steady state, however files are mapped */
    LONG_ROUNDS = 480,
    SLACK = 8 << 20,
};

/* The resident bytes of the files in the scratch folder. */
static uint64_t resident_input(void)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    cr_assert(maps);
    uint64_t total = 0;
    bool is_input = false;
    for (char line[4096]; fgets(line, sizeof line, maps);) {
        is_input |= strstr(line, scratch_folder()) != NULL;
        if (is_input && starts_with(line, "Rss:")) {
            total += 1024 * strtoull(line + strlen("Rss:"), NULL, 10);
            is_input = false;
        }
    }
    fclose(maps);
    return total;
}

/* Mapped pages at their peak, plus all the memory that stacks were ever copied to. */
static uint64_t footprint(unsigned rounds, enum container container, bool markers, bool piped)
{
    struct builder builder = build_workload(rounds, 8192, false, markers);
    run_command("rm -rf input");
    const char *path = builder_write(&builder, "input", container);
    builder_free(&builder);
    bool is_copied =
        piped || container == CONTAINER_COMPRESSED || container == CONTAINER_COMPRESSED_DIRECTORY;
    struct error error;
    struct recording *recording = recording_open(piped ? through_pipe(path) : path, &error);
    cr_assert(recording, "%s", error.message);
    struct table buffers = {0};
    uint64_t peak = 0;
    for (struct record record; recording_next(recording, &record);) {
        if (record.kind != RECORD_SAMPLE)
            continue;
        uintptr_t buffer = (uintptr_t)record.sample.stack.data / CHUNK_BUFFER_SIZE;
        if (is_copied)
            table_find_or_add(&buffers, buffer)->number = 1;
        cr_assert(hash_bytes(record.sample.stack.data, record.sample.stack.size));
        if (record.sample.number % 700 == 0) {
            uint64_t resident = resident_input();
            peak = MAX(peak, resident);
        }
        struct loan loan = recording_end_batch(recording);
        loan_prepare(&loan);
        recording_release(recording, &loan);
    }
    peak += buffers.count * CHUNK_BUFFER_SIZE;
    table_free(&buffers);
    recording_close(recording);
    return peak;
}

static void assert_flat(enum container container, bool piped)
{
    uint64_t small = footprint(SHORT_ROUNDS, container, true, piped);
    uint64_t large = footprint(LONG_ROUNDS, container, true, piped);
    cr_assert_gt(small, 0);
    cr_assert_leq(large, small + SLACK, "container %u: %zu KiB grew to %zu KiB", container,
                  (size_t)(small >> 10), (size_t)(large >> 10));
}

Test(reader_memory, stays_flat_in_every_container)
{
    assert_flat(CONTAINER_FILE, false);
    assert_flat(CONTAINER_PIPE, true);
    assert_flat(CONTAINER_COMPRESSED, false);
    assert_flat(CONTAINER_DIRECTORY, false);
    assert_flat(CONTAINER_COMPRESSED_DIRECTORY, false);
}

Test(reader_memory, is_bounded_without_round_markers)
{
    cr_assert_leq(footprint(LONG_ROUNDS, CONTAINER_FILE, false, false), (16 << 20) + SLACK);
    cr_assert_leq(footprint(LONG_ROUNDS, CONTAINER_PIPE, false, true), (32 << 20) + SLACK);
}

struct paging_cost {
    size_t calls;
    uint64_t most_idle, idle_at_end;
};

static uint64_t idle_bytes(const struct chunk_pool *pool)
{
    uint64_t windows = 0;
    for (size_t i = 0; i < pool->idle_count; i++)
        windows += (uint64_t)(pool->idle[i].last - pool->idle[i].first) + 1;
    return windows * HUGE_PAGE_SIZE;
}

/* Passes over untouched memory, with one batch for each window. */
static struct paging_cost cost_of_batches(size_t size, bool overlap)
{
    uint8_t *input = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(input, MAP_FAILED);
    struct windows windows = windows_over((struct bytes){input, size}, 21);
    struct chunk_pool pool = {0};
    struct paging_cost cost = {0};
    for (size_t offset = 0; offset < size; offset += HUGE_PAGE_SIZE) {
        struct chunk *window = window_at(&windows, offset);
        chunk_hold(&pool, window);
        chunk_lend(&pool, window);
        chunk_let_go(&pool, window);
        struct loan loan = chunk_pool_end_batch(&pool, size);
        cost.calls += loan.paging.passed_count;
        chunk_pool_release(&pool, loan.mark - overlap, false);
        cost.most_idle = MAX(cost.most_idle, idle_bytes(&pool));
    }
    chunk_pool_release(&pool, pool.mark, true);
    cost.idle_at_end = idle_bytes(&pool) + pool.paging.passed_count;
    chunk_pool_free(&pool);
    windows_free(&windows);
    munmap(input, size);
    return cost;
}

Test(reader_memory, idle_pages_are_kept_only_for_overlapping_batches_of_a_large_input)
{
    struct paging_cost alone = cost_of_batches(1 << 30, false);
    struct paging_cost shared = cost_of_batches(1 << 30, true);
    cr_assert(shared.calls > 0 && 3 * shared.calls <= alone.calls, "%zu, %zu", shared.calls,
              alone.calls);
    cr_assert_eq(shared.most_idle, 4 << 20);
    cr_assert_eq(shared.idle_at_end, 0);
    cr_assert_eq(alone.most_idle, 0);
    cr_assert_eq(cost_of_batches(64 << 20, true).most_idle, 0);
}

Test(reader_memory, a_long_look_ahead_pauses_for_paging_and_then_goes_on)
{
    struct builder builder = build_workload(SHORT_ROUNDS, 8192, false, true);
    for (uint64_t time = 1000000; time < 1002000; time++) /* one round of 16 MB */
        builder_sample(&builder, (struct built_sample){.time = time, .abi = SAMPLE_ABI_64});
    struct error error;
    struct recording *recording =
        recording_open(builder_write(&builder, "input", CONTAINER_FILE), &error);
    builder_free(&builder);
    cr_assert(recording, "%s", error.message);
    size_t longest_pause = 0;
    struct record record;
    do {
        size_t pauses = 0;
        for (; !recording_read_on(recording); pauses++)
            cr_assert_gt(recording_end_batch(recording).paging.coming.size, 0);
        longest_pause = MAX(longest_pause, pauses);
    } while (recording_next(recording, &record));
    cr_assert_geq(longest_pause, 4);
    cr_assert_eq(recording_info(recording)->sample_records, 24 * SHORT_ROUNDS + 2000);
    recording_close(recording);
}

enum {
    HUGE_ROUND_SAMPLES = 12000, /* 100 MB */
    STACK_WORDS = 1024,
};

/* Two CPUs' buffers, one after the other, each with every second sample. */
static const char *write_one_huge_round(void)
{
    struct builder builder = {0};
    builder_event(&builder,
                  (struct built_event){.name = "cpu-clock", .stack_size = 8 * STACK_WORDS});
    builder_end_round(&builder);
    for (builder.cpu = 0; builder.cpu < 2; builder.cpu++) {
        for (uint64_t time = 1 + builder.cpu; time <= HUGE_ROUND_SAMPLES; time += 2) {
            uint64_t stack[STACK_WORDS] = {time, [STACK_WORDS - 1] = ~time};
            builder_sample(&builder, (struct built_sample){
                                         .time = time,
                                         .abi = SAMPLE_ABI_64,
                                         .stack = {(const uint8_t *)stack, sizeof stack},
                                     });
        }
    }
    const char *path = builder_write(&builder, "input", CONTAINER_PIPE);
    builder_free(&builder);
    return path;
}

static bool is_resident(uintptr_t page)
{
    unsigned char state;
    cr_assert_eq(syscall(SYS_mincore, page, 1, &state), 0);
    return state & 1;
}

Test(reader_memory, a_huge_piped_round_waits_packed_and_comes_out_whole)
{
    struct error error;
    struct recording *recording = recording_open(through_pipe(write_one_huge_round()), &error);
    cr_assert(recording, "%s", error.message);
    struct table buffers = {0};
    uint64_t time = 0;
    for (struct record record; recording_next(recording, &record);) {
        const uint8_t *stack = record.sample.stack.data;
        cr_assert_eq(load_unsigned(stack, 8, false), ++time);
        cr_assert_eq(load_unsigned(stack + sizeof(uint64_t) * (STACK_WORDS - 1), 8, false), ~time);
        table_find_or_add(&buffers, (uintptr_t)stack / CHUNK_BUFFER_SIZE)->number = 1;
        recording_release_all(recording);
    }
    cr_assert_eq(time, HUGE_ROUND_SAMPLES);
    size_t resident = 0;
    for (const struct table_slot *slot = buffers.slots; slot < buffers.slots + buffers.capacity;
         slot++)
        resident += slot->number && is_resident((uintptr_t)slot->key * CHUNK_BUFFER_SIZE);
    /* The limit is 40 MiB, but the kernel may rejoin some huge pages. */
    cr_assert_leq(resident * CHUNK_BUFFER_SIZE, 70 << 20);
    table_free(&buffers);
    recording_close(recording);
}
