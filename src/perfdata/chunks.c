#include "perfdata/chunks.h"

#include "base/numbers.h"

enum {
    INPUT_BYTES_PER_SLACK_BYTE = 192,
    LARGEST_SLACK = 8 << 20,
};

struct windows windows_over(struct bytes mapping, unsigned size_bits)
{
    size_t count = (mapping.size >> size_bits) + 1;
    struct windows windows = {allocate(count + 2, sizeof *windows.items), size_bits};
    for (size_t i = 0; i < count; i++) {
        size_t offset = i << size_bits;
        *window_at(&windows, offset) = (struct chunk){
            .data = (uint8_t *)mapping.data + offset,
            .size = (uint32_t)MIN(mapping.size - offset, (size_t)1 << size_bits),
            .is_window = true,
        };
    }
    return windows;
}

void windows_free(struct windows *windows)
{
    free(windows->items);
    windows->items = NULL;
}

static struct bytes bytes_of(struct window_range range)
{
    return (struct bytes){range.first->data,
                          (size_t)(range.last->data - range.first->data) + range.last->size};
}

/*
 * A window's last record reaches into the next one, and the kernel maps up to a huge page around
 * each fault. So neighbours that were given back earlier may be resident again, and are dropped
 * too.
 */
static void drop_pages(struct chunk_pool *pool, struct window_range range)
{
    struct window_range wider = range;
    while (wider.first[-1].is_given_back && range.first->data - wider.first->data < HUGE_PAGE_SIZE)
        wider.first--;
    while (wider.last[1].is_given_back && wider.last->data - range.last->data < HUGE_PAGE_SIZE)
        wider.last++;
    if (pool->paging.passed_count == PAGING_DROPS)
        paging_do(&pool->paging);
    pool->paging.passed[pool->paging.passed_count++] = bytes_of(wider);
}

static void drop_largest_idle_ranges(struct chunk_pool *pool)
{
    while (pool->idle_count) {
        struct window_range *largest = pool->idle;
        uint64_t total = 0;
        for (struct window_range *range = pool->idle; range < pool->idle + pool->idle_count;
             range++) {
            total += bytes_of(*range).size;
            largest = bytes_of(*range).size > bytes_of(*largest).size ? range : largest;
        }
        if (total <= pool->slack && pool->idle_count < IDLE_RANGES)
            return;
        drop_pages(pool, *largest);
        *largest = pool->idle[--pool->idle_count];
    }
}

static void make_idle(struct chunk_pool *pool, const struct chunk *window)
{
    struct window_range joined = {window, window};
    size_t kept = 0;
    for (size_t i = 0; i < pool->idle_count; i++) {
        struct window_range range = pool->idle[i];
        if ((uintptr_t)(range.first - 1) <= (uintptr_t)window &&
            (uintptr_t)window <= (uintptr_t)(range.last + 1))
            joined =
                (struct window_range){MIN(joined.first, range.first), MAX(joined.last, range.last)};
        else
            pool->idle[kept++] = range;
    }
    pool->idle[kept] = joined;
    pool->idle_count = kept + 1;
    drop_largest_idle_ranges(pool);
}

static void give_back(struct chunk_pool *pool, struct chunk *chunk)
{
    chunk->is_given_back = true;
    if (chunk->is_window)
        make_idle(pool, chunk);
    else
        buffer_give_back(&pool->buffers, chunk);
}

static uint64_t *held_bytes(struct chunk_pool *pool, const struct chunk *chunk)
{
    return chunk->is_window ? &pool->held_window_bytes : &pool->held_buffer_bytes;
}

struct chunk *chunk_take_buffer(struct chunk_pool *pool)
{
    struct chunk *chunk = buffer_take(&pool->buffers);
    chunk_hold(pool, chunk);
    return chunk;
}

void chunk_hold(struct chunk_pool *pool, struct chunk *chunk)
{
    chunk->is_given_back = false;
    if (chunk->holders++ == 0)
        *held_bytes(pool, chunk) += chunk->size;
}

void chunk_let_go(struct chunk_pool *pool, struct chunk *chunk)
{
    if (!chunk || --chunk->holders > 0)
        return;
    *held_bytes(pool, chunk) -= chunk->size;
    if (chunk->needed_until <= pool->released)
        give_back(pool, chunk);
    else
        array_push(&pool->awaiting_release, chunk);
}

void chunk_pass(struct chunk_pool *pool, struct chunk *chunk)
{
    if (chunk && chunk->is_window && chunk->holders > 1 &&
        pool->held_window_bytes > RESIDENT_LOOKAHEAD + pool->slack / 2) {
        /* Deferred page releases must not pile up while a long round is read without a pause. */
        if (pool->paging.passed_count)
            paging_do(&pool->paging);
        make_idle(pool, chunk);
    }
    chunk_let_go(pool, chunk);
}

/*
 * Batches overlap only if several threads are at work. Each madvise() then causes a TLB shootdown,
 * so a large input keeps some idle pages and drops them in fewer calls.
 */
struct loan chunk_pool_end_batch(struct chunk_pool *pool, uint64_t input_size)
{
    if (pool->released < pool->batched)
        pool->slack = MIN(input_size / INPUT_BYTES_PER_SLACK_BYTE, LARGEST_SLACK);
    pool->batched = pool->mark;
    struct loan loan = {pool->mark, pool->paging};
    pool->paging = (struct paging){0};
    return loan;
}

void chunk_pool_release(struct chunk_pool *pool, uint64_t mark, bool input_has_ended)
{
    pool->released = MAX(pool->released, mark);
    size_t kept = 0;
    ARRAY_FOREACH(chunk, &pool->awaiting_release) {
        if ((*chunk)->needed_until <= pool->released)
            give_back(pool, *chunk);
        else
            pool->awaiting_release.items[kept++] = *chunk;
    }
    pool->awaiting_release.count = kept;
    if (input_has_ended && pool->released == pool->mark) {
        pool->slack = 0;
        drop_largest_idle_ranges(pool);
        paging_do(&pool->paging);
    }
}

void chunk_pool_free(struct chunk_pool *pool)
{
    buffer_store_free(&pool->buffers);
    array_free(&pool->awaiting_release);
}
