#include "perfdata/order.h"

#include "base/numbers.h"

/* Past these limits the earliest records are yielded without waiting for the end of the round. */
enum {
    WAITING_RUNS_MAX = 1 << 21,
    WAITING_BYTES_MAX = 512 << 20,
    /* Until a stream shows that it has rounds: */
    WAITING_BYTES_PER_CPU = 16 << 20,
    CPUS_ASSUMED = 2,
};

enum {
    STEP_BYTES = 256 << 10,
    PREFETCH_RECORDS = 4,
    PREFETCH_BYTES = 320,
};

static inline bool is_wanted(const struct order *order, uint32_t type)
{
    const struct metadata *metadata = &order->context->metadata;
    const uint32_t wanted =
        1U << PERF_RECORD_SAMPLE | 1U << PERF_RECORD_MMAP | 1U << PERF_RECORD_MMAP2 |
        1U << PERF_RECORD_COMM | 1U << PERF_RECORD_FORK | 1U << PERF_RECORD_EXIT |
        1U << PERF_RECORD_KSYMBOL | 1U << PERF_RECORD_LOST | 1U << PERF_RECORD_LOST_SAMPLES |
        1U << PERF_RECORD_THROTTLE | 1U << PERF_RECORD_UNTHROTTLE | 1U << TYPE_DEFERRED_CHAIN |
        1U << PERF_RECORD_SWITCH | 1U << PERF_RECORD_SWITCH_CPU_WIDE;
    if (type < 32 && wanted >> type & 1)
        return true;
    if (type == TYPE_NOTE)
        return metadata->notes.version;
    return metadata->transcript && (type < TYPE_ATTR || type == TYPE_FINISHED_INIT);
}

/* If mappings have no times, the file's order is the best there is. Notes rely on it. */
static inline uint64_t sorting_time(const struct order *order, const struct raw_record *raw)
{
    if (order->context->metadata.notes.version || raw->type >= TYPE_ATTR)
        return 0;
    const struct event_attr *attr = events_owner(&order->context->metadata.events, raw);
    return attr && attr->has_trailer ? record_time(raw, attr) : 0;
}

static inline bool precedes(const struct sorted_run *a, const struct sorted_run *b)
{
    return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

static void swap_runs(struct sorted_run *a, struct sorted_run *b)
{
    struct sorted_run held = *a;
    *a = *b;
    *b = held;
}

static void push_run(struct order *order, const struct sorted_run *run)
{
    array_push(&order->heap, *run);
    struct sorted_run *runs = order->heap.items;
    for (size_t i = order->heap.count - 1; i && precedes(&runs[i], &runs[(i - 1) / 2]);
         i = (i - 1) / 2)
        swap_runs(&runs[i], &runs[(i - 1) / 2]);
}

static void sink_first_run(struct order *order)
{
    struct sorted_run *runs = order->heap.items;
    for (size_t parent = 0, child; (child = 2 * parent + 1) < order->heap.count; parent = child) {
        if (child + 1 < order->heap.count && precedes(&runs[child + 1], &runs[child]))
            child++;
        if (!precedes(&runs[child], &runs[parent]))
            break;
        swap_runs(&runs[child], &runs[parent]);
    }
}

/* Every buffer has been drained since the last round's records were written. */
static void end_round(struct lane *lane)
{
    lane->horizon = lane->latest_in_last_round;
    lane->latest_in_last_round = lane->latest_in_round;
    lane->latest_in_round = 0;
}

/* The run that reading ahead is extending. */
struct open_run {
    struct sorted_run run; /* without a chunk if there is none */
    uint64_t last_time;
    const uint8_t *adjacent; /* where a record must start to join it */
};

static void stage_run(struct order *order, const struct open_run *open)
{
    if (open->run.chunk)
        array_push(&order->staged, open->run);
}

static void add_to_run(struct order *order, struct open_run *open,
                       const struct placed_record *record, uint64_t time)
{
    struct sorted_run *run = &open->run;
    bool joins = record->raw.data == open->adjacent && record->chunk == run->chunk &&
                 time >= open->last_time &&
                 (!record->place.compressed || record->place.offset == run->place.offset);
    if (!joins) {
        stage_run(order, open);
        chunk_hold(&order->context->pool, record->chunk);
        *run = (struct sorted_run){
            .time = time,
            .sequence = order->run_count++,
            .next = record->raw.data,
            .chunk = record->chunk,
            .place = record->place,
        };
    }
    open->last_time = time;
    open->adjacent = run->end = record->raw.data + record->raw.size;
}

static void pass_over(struct order *order, struct open_run *open,
                      const struct placed_record *record)
{
    const char *problem = metadata_add_record(&order->context->metadata, &record->raw);
    if (problem)
        damage_note(&order->context->damage, record->place, problem);
    if (record->raw.data == open->adjacent)
        open->adjacent += record->raw.size;
}

/* Reads to the end of the round, or a short way if that is far. */
static void read_ahead(struct order *order, struct lane *lane)
{
    struct open_run open = {0};
    bool round_ended = false;
    for (size_t bytes = 0; bytes < STEP_BYTES && !round_ended;) {
        struct placed_record record;
        if (!source_next(&lane->source, &record)) {
            lane->has_ended = true;
            break;
        }
        bytes += record.raw.size;
        if (is_wanted(order, record.raw.type)) {
            uint64_t time = sorting_time(order, &record.raw);
            lane->latest_in_round = MAX(lane->latest_in_round, time);
            add_to_run(order, &open, &record, time);
        } else if (record.raw.type == TYPE_FINISHED_ROUND) {
            order->has_rounds = round_ended = true;
        } else {
            pass_over(order, &open, &record);
        }
    }
    stage_run(order, &open);
    if (round_ended || lane->is_one_ring)
        end_round(lane);
}

static void advance_laggard(struct order *order)
{
    read_ahead(order, order->laggard);
    order->laggard = NULL;
    ARRAY_FOREACH(lane, &order->lanes) {
        if (!lane->has_ended && (!order->laggard || lane->horizon < order->laggard->horizon))
            order->laggard = lane;
    }
    array_push(&order->staged,
               (struct sorted_run){.time = order->laggard ? order->laggard->horizon : UINT64_MAX});
}

/* A late record's place thus depends on when its step is needed, and not on when it was read. */
static void admit_step(struct order *order)
{
    if (order->first_staged == order->staged.count)
        advance_laggard(order);
    const struct sorted_run *run = &order->staged.items[order->first_staged];
    for (; run->chunk; run++)
        push_run(order, run);
    order->horizon = run->time;
    order->first_staged = (size_t)(run + 1 - order->staged.items);
    size_t left = order->staged.count - order->first_staged;
    if (left <= order->first_staged) {
        memmove(order->staged.items, run + 1, left * sizeof *run);
        order->staged.count = left;
        order->first_staged = 0;
    }
}

static bool holds_too_much(const struct order *order)
{
    const struct source_context *context = order->context;
    uint64_t limit = WAITING_BYTES_MAX;
    if (!order->has_rounds && order->lanes.count == 1) {
        uint64_t cpus = MAX(context->metadata.info.available_cpus, CPUS_ASSUMED);
        limit = MIN(limit, cpus * WAITING_BYTES_PER_CPU);
    }
    return context->pool.held_buffer_bytes > limit || order->heap.count > WAITING_RUNS_MAX;
}

static inline bool needs_another_step(const struct order *order)
{
    if (!order->laggard && order->staged.count == 0)
        return false;
    return order->heap.count == 0 ||
           (order->heap.items[0].time > order->horizon && !holds_too_much(order));
}

static void take_needed_step(struct order *order)
{
    admit_step(order);
    order->lead = MAX(order->lead, MIN(order->context->pool.held_window_bytes, RESIDENT_LOOKAHEAD));
}

bool order_read_on(struct order *order)
{
    while (needs_another_step(order)) {
        if (order->context->pool.paging.coming.size && order->staged.count == 0)
            return false;
        take_needed_step(order);
    }
    return true;
}

/*
 * Reading a whole round at once would keep the other threads waiting. So the reader always stays as
 * far ahead as it has ever needed to be. That spreads the work evenly, and does not raise peak
 * memory.
 */
static inline void keep_ahead(struct order *order)
{
    const struct chunk_pool *pool = &order->context->pool;
    while (needs_another_step(order))
        take_needed_step(order);
    if (pool->held_window_bytes < order->lead && pool->held_buffer_bytes == 0 && order->laggard)
        advance_laggard(order);
}

void order_open(struct order *order, struct source_context *context, struct extent first_file)
{
    *order = (struct order){.context = context};
    array_resize(&order->lanes, context->input.files.count);
    for (size_t i = 0; i < order->lanes.count; i++) {
        const struct input_file *file = &context->input.files.items[i];
        struct extent whole = {.end = file->mapping.size};
        order->lanes.items[i].is_one_ring = i > 0;
        source_open(&order->lanes.items[i].source, context, file, i > 0 ? whole : first_file);
    }
    order->laggard = order->lanes.items;
    while (needs_another_step(order))
        admit_step(order);
}

/* Sizes are checked again, as a mapped file can change. */
static inline bool peek(const struct order *order, const struct sorted_run *run,
                        struct raw_record *raw)
{
    size_t left = (size_t)(run->end - run->next);
    if (left < RECORD_HEADER_SIZE)
        return false;
    *raw = raw_record_at(run->next, order->context->input.swapped);
    return raw->size >= RECORD_HEADER_SIZE && raw->size <= left;
}

/* Moves the first run past a record of `size` bytes, to the next wanted one. */
static void step_first_run(struct order *order, size_t size)
{
    struct sorted_run *run = order->heap.items;
    /* From the end of the record before, with its stack's size, to the end of the registers. */
    prefetch_record(run->next, (size_t)(run->end - run->next), PREFETCH_RECORDS * size - 16,
                    PREFETCH_BYTES);
    struct raw_record raw;
    bool has_more;
    do {
        run->next += size;
        run->place.offset += run->place.compressed ? 0 : size;
        has_more = peek(order, run, &raw);
        size = has_more ? raw.size : 0;
    } while (has_more && !is_wanted(order, raw.type));
    if (has_more) {
        run->time = sorting_time(order, &raw);
    } else {
        order->spent = run->chunk;
        *run = order->heap.items[--order->heap.count];
    }
    sink_first_run(order);
}

bool order_next(struct order *order, struct placed_record *record)
{
    for (;;) {
        if (order->spent) {
            chunk_let_go(&order->context->pool, order->spent);
            order->spent = NULL;
        }
        keep_ahead(order);
        if (order->heap.count == 0)
            return false;
        const struct sorted_run *run = order->heap.items;
        chunk_open(&order->context->pool.buffers, run->chunk);
        record->chunk = run->chunk;
        record->place = run->place;
        bool is_intact = peek(order, run, &record->raw);
        step_first_run(order, is_intact ? record->raw.size : (size_t)(run->end - run->next));
        if (is_intact)
            return true;
        damage_note(&order->context->damage, record->place, "the file changed while it was read");
    }
}

void order_close(struct order *order)
{
    ARRAY_FOREACH(lane, &order->lanes)
        source_close(&lane->source);
    array_free(&order->lanes);
    array_free(&order->staged);
    array_free(&order->heap);
}
