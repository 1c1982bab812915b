#include "perfdata/sample.h"

enum {
    READ_FORMAT_LOST = 1 << 4,
    ABI_HAS_VECTORS = 4,
    BRANCH_ENTRY_SIZE = 24,
};

static struct words take_words(struct cursor *cursor, uint64_t count)
{
    const uint8_t *data = take_items(cursor, count, 8);
    return (struct words){data, data ? (uint32_t)count : 0, cursor->swapped};
}

struct words take_chain(struct cursor *cursor)
{
    uint64_t count = cursor_u64(cursor);
    return take_words(cursor, count);
}

static void skip_fields(struct cursor *body, uint64_t present, uint64_t fields)
{
    cursor_take(body, size_of_fields(present, fields));
}

static struct counters take_counters(struct cursor *body, uint64_t format)
{
    size_t times =
        size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(body);
        cursor_take(body, times);
        times = 0;
    }
    struct counters counters = {
        .values = *body,
        .count = format & PERF_FORMAT_ID ? (size_t)count : 0,
        .before_id = (uint8_t)times,
        .after_id = (uint8_t)size_of_fields(format, READ_FORMAT_LOST),
    };
    take_items(body, count, 8 + times + size_of_fields(format, PERF_FORMAT_ID | READ_FORMAT_LOST));
    return counters;
}

bool counters_next(struct counters *counters, uint64_t *id, uint64_t *value)
{
    if (counters->count == 0)
        return false;
    counters->count--;
    *value = cursor_u64(&counters->values);
    cursor_take(&counters->values, counters->before_id);
    *id = cursor_u64(&counters->values);
    cursor_take(&counters->values, counters->after_id);
    return true;
}

static void skip_branches(struct cursor *body, const struct event_attr *attr, bool has_counters)
{
    uint64_t count = cursor_u64(body);
    skip_fields(body, attr->branch_type, BRANCH_HAS_INDEX);
    take_items(body, count, BRANCH_ENTRY_SIZE + (has_counters ? 8 : 0));
}

static inline enum sample_abi take_registers(struct cursor *body, uint32_t count,
                                             struct words *registers)
{
    uint64_t abi = cursor_u64(body);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return SAMPLE_ABI_NONE;
    *registers = take_words(body, count);
    /* Vector registers, then predicate registers: each a count and a size in words. */
    if (abi & ABI_HAS_VECTORS) {
        struct cursor shape = cursor_split(body, 32);
        for (int kind = 0; kind < 2; kind++) {
            uint64_t number = cursor_u64(&shape);
            uint64_t words = cursor_u64(&shape);
            take_items(body, number, 8 * MIN(words, RECORD_SIZE_MAX));
        }
    }
    return abi & PERF_SAMPLE_REGS_ABI_32 ? SAMPLE_ABI_32 : SAMPLE_ABI_64;
}

static void take_stack(struct cursor *body, struct sample_record *sample)
{
    uint64_t capacity = cursor_u64(body);
    if (capacity == 0)
        return;
    const uint8_t *data = cursor_take(body, capacity);
    uint64_t valid = cursor_u64(body);
    if (valid > capacity)
        cursor_fail(body);
    sample->stack = (struct bytes){data, (size_t)valid};
    sample->stack_capacity = (uint32_t)capacity;
}

/* Newer perf packs an off-CPU sample's thread, duration and chain into the raw data. */
static bool unpack_off_cpu(struct cursor raw, struct sample_record *sample)
{
    sample->pid = (int32_t)cursor_u32(&raw);
    sample->tid = (int32_t)cursor_u32(&raw);
    sample->period = cursor_u64(&raw);
    sample->chain = take_chain(&raw);
    sample->ip = sample->chain.count > 1 ? words_get(sample->chain, 1) : 0;
    sample->mode = SAMPLE_MODE_USER;
    return !raw.failed;
}

static enum sample_mode mode_of(const struct raw_record *record)
{
    switch (raw_record_cpu_mode(record)) {
    case PERF_RECORD_MISC_USER:
        return SAMPLE_MODE_USER;
    case PERF_RECORD_MISC_KERNEL:
    case PERF_RECORD_MISC_GUEST_KERNEL:
    case PERF_RECORD_MISC_GUEST_USER:
        return SAMPLE_MODE_KERNEL;
    default:
        return SAMPLE_MODE_OTHER;
    }
}

static void take_leading_fields(struct cursor *body, const struct event_attr *attr,
                                struct sample_record *sample)
{
    uint64_t type = attr->sample_type;
    skip_fields(body, type, PERF_SAMPLE_IDENTIFIER);
    sample->ip = type & PERF_SAMPLE_IP ? cursor_u64(body) : 0;
    sample->pid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
    sample->tid = type & PERF_SAMPLE_TID ? (int32_t)cursor_u32(body) : -1;
    skip_fields(body, type,
                PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
    sample->cpu = -1;
    if (type & PERF_SAMPLE_CPU) {
        sample->cpu = (int32_t)cursor_u32(body);
        cursor_take(body, 4);
    }
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(body) : attr->implied_period;
}

static void skip_trailing_fields(struct cursor *body, const struct event_attr *attr)
{
    uint64_t type = attr->sample_type;
    skip_fields(body, type,
                PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC |
                    PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR) {
        struct words unused;
        take_registers(body, count_bits(attr->interrupt_register_mask), &unused);
    }
    skip_fields(body, type,
                PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
                    PERF_SAMPLE_CODE_PAGE_SIZE);
    if (type & PERF_SAMPLE_AUX)
        cursor_take(body, cursor_u64(body));
}

static enum sample_fit decode(const struct event_attr *attr, bool has_branch_counters,
                              const struct raw_record *record, struct sample_record *sample,
                              struct counters *counters, struct sample_layout *layout)
{
    uint64_t type = attr->sample_type;
    struct cursor body = raw_record_body(record);
    sample->mode = mode_of(record);
    sample->in_guest = raw_record_is_from_guest(record);
    sample->has_exact_ip = record->misc & PERF_RECORD_MISC_EXACT_IP;
    take_leading_fields(&body, attr, sample);
    counters->count = 0;
    if (type & PERF_SAMPLE_READ)
        *counters = take_counters(&body, attr->read_format);
    layout->chain = body.next;
    sample->chain = type & PERF_SAMPLE_CALLCHAIN ? take_chain(&body) : (struct words){0};
    layout->chain_end = body.next;
    sample->remark_size = 0;
    sample->fields = (struct bytes){0};
    if (type & PERF_SAMPLE_RAW) {
        uint32_t size = cursor_u32(&body);
        struct cursor raw = cursor_split(&body, size);
        sample->fields = (struct bytes){raw.next, raw.left};
        if (attr->is_off_cpu && !unpack_off_cpu(raw, sample))
            cursor_fail(&body);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(&body, attr, has_branch_counters);
    layout->user_state = body.next;
    sample->abi = SAMPLE_ABI_NONE;
    sample->registers = (struct words){0};
    sample->register_mask = attr->user_register_mask;
    if (type & PERF_SAMPLE_REGS_USER)
        sample->abi = take_registers(&body, attr->user_register_count, &sample->registers);
    sample->stack = (struct bytes){0};
    sample->stack_capacity = 0;
    if (type & PERF_SAMPLE_STACK_USER)
        take_stack(&body, sample);
    layout->user_state_end = body.next;
    skip_trailing_fields(&body, attr);
    layout->end = body.next;
    if (body.failed) {
        counters->count = 0;
        return SAMPLE_OVERFLOWS;
    }
    return body.left ? SAMPLE_HAS_SURPLUS : SAMPLE_FITS;
}

static enum sample_fit decode_for_event(const struct events *events, const struct event_attr *attr,
                                        const struct raw_record *record,
                                        struct sample_record *sample, struct counters *counters,
                                        struct sample_layout *layout)
{
    sample->event = events_index(events, attr);
    /* Branch counters appear if any event of the group asks for them; the record's size tells. */
    if (events->any_branch_counters &&
        decode(attr, true, record, sample, counters, layout) == SAMPLE_FITS)
        return SAMPLE_FITS;
    return decode(attr, attr->branch_type & BRANCH_HAS_COUNTERS, record, sample, counters, layout);
}

enum sample_fit sample_decode(const struct events *events, const struct event_attr *attr,
                              const struct raw_record *record, struct sample_record *sample,
                              struct counters *counters)
{
    struct sample_layout layout;
    return decode_for_event(events, attr, record, sample, counters, &layout);
}

bool sample_locate(const struct events *events, const struct event_attr *attr,
                   const struct raw_record *record, struct sample_layout *layout)
{
    struct sample_record sample;
    struct counters counters;
    return decode_for_event(events, attr, record, &sample, &counters, layout) != SAMPLE_OVERFLOWS;
}
