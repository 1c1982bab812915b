#include "perfdata/events.h"

#include "base/numbers.h"

#include "perfdata/packer.h"

#include <time.h>

enum attr_flag {
    FLAG_INHERIT = 1,
    FLAG_EXCLUDE_USER = 4,
    FLAG_EXCLUDE_KERNEL = 5,
    FLAG_FREQUENCY = 10,
    FLAG_SAMPLE_ID_ALL = 18,
    FLAG_EXCLUDE_USER_CHAIN = 22,
    FLAG_USE_CLOCK = 25,
    FLAG_CONTEXT_SWITCH = 26,
    FLAG_BUILD_ID = 34,
    FLAG_DEFER_CALLCHAIN = 38,
};

/* The flags are C bit-fields, which a big-endian writer fills from the top of each byte. */
static uint8_t flag_in_byte(enum attr_flag flag, bool swapped)
{
    return (uint8_t)(1 << (swapped != HOST_IS_BIG_ENDIAN ? 7 - flag % 8 : flag % 8));
}

static bool has_flag(struct cursor flags, enum attr_flag flag)
{
    cursor_take(&flags, flag / 8);
    return cursor_u8(&flags) & flag_in_byte(flag, flags.swapped);
}

void attr_exchange_dump_for_chain(uint8_t *attr, size_t size, bool swapped)
{
    const size_t type_at = offsetof(struct perf_event_attr, sample_type);
    const size_t flags_at = offsetof(struct perf_event_attr, read_format) + 8;
    const size_t dump_at = offsetof(struct perf_event_attr, sample_regs_user);
    uint64_t type = size < PERF_ATTR_SIZE_VER0 ? 0 : load_unsigned(attr + type_at, 8, swapped);
    if (!(type & PERF_SAMPLE_STACK_USER))
        return;
    type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    store_unsigned(attr + type_at, type | PERF_SAMPLE_CALLCHAIN, 8, swapped);
    attr[flags_at + FLAG_EXCLUDE_USER_CHAIN / 8] &=
        (uint8_t)~flag_in_byte(FLAG_EXCLUDE_USER_CHAIN, swapped);
    if (size >= PERF_ATTR_SIZE_VER3)
        memset(attr + dump_at, 0, offsetof(struct perf_event_attr, clockid) - dump_at);
}

/* At a frequency, the kernel gives a clock one fixed period. Other events' periods are lost. */
static uint64_t implied_period(const struct event_attr *attr)
{
    if (!attr->is_frequency)
        return attr->period;
    return event_is_clock(attr) && attr->period ? NANOSECONDS_PER_SECOND / attr->period : 1;
}

/* Fields that an older writer lacks read as zero. */
static struct event_attr read_attr(struct cursor fields)
{
    struct event_attr attr = {.type = cursor_u32(&fields)};
    uint32_t size = cursor_u32(&fields);
    fields.left = MIN(fields.left, MAX(size, PERF_ATTR_SIZE_VER0) - 8);
    attr.config = cursor_u64(&fields);
    attr.period = cursor_u64(&fields);
    attr.sample_type = cursor_u64(&fields);
    attr.read_format = cursor_u64(&fields);
    struct cursor flags = cursor_split(&fields, 8);
    cursor_take(&fields, 24); /* wake-up and breakpoint settings */
    attr.branch_type = cursor_u64(&fields);
    attr.user_register_mask = cursor_u64(&fields);
    attr.stack_size = cursor_u32(&fields);
    uint32_t clock = cursor_u32(&fields);
    attr.interrupt_register_mask = cursor_u64(&fields);

    attr.user_register_count = count_bits(attr.user_register_mask);
    attr.is_inherited = has_flag(flags, FLAG_INHERIT);
    attr.excludes_user = has_flag(flags, FLAG_EXCLUDE_USER);
    attr.excludes_kernel = has_flag(flags, FLAG_EXCLUDE_KERNEL);
    attr.is_frequency = has_flag(flags, FLAG_FREQUENCY);
    attr.has_trailer = has_flag(flags, FLAG_SAMPLE_ID_ALL);
    attr.has_monotonic_clock = has_flag(flags, FLAG_USE_CLOCK) && clock == CLOCK_MONOTONIC;
    attr.defers_chains = has_flag(flags, FLAG_DEFER_CALLCHAIN);
    attr.wants_build_ids = has_flag(flags, FLAG_BUILD_ID);
    attr.wants_switches = has_flag(flags, FLAG_CONTEXT_SWITCH);
    attr.implied_period = implied_period(&attr);
    return attr;
}

/* Where `field` starts, given the fields that lie between it and the header or the far end. */
static uint8_t position(uint64_t sample_type, uint64_t field, uint64_t between)
{
    return sample_type & field ? (uint8_t)(8 + size_of_fields(sample_type, between)) : 0;
}

static void locate_fields(struct event_attr *attr)
{
    const uint64_t before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    const uint64_t after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    uint64_t type = attr->sample_type;
    uint64_t trailer = attr->has_trailer ? type : 0;
    attr->sample_time_at = position(type, PERF_SAMPLE_TIME, before_time);
    attr->trailer_time_at = position(trailer, PERF_SAMPLE_TIME, PERF_SAMPLE_ID | after_id);
    if (type & PERF_SAMPLE_IDENTIFIER) {
        attr->sample_id_at = position(type, PERF_SAMPLE_IDENTIFIER, 0);
        attr->trailer_id_at = position(trailer, PERF_SAMPLE_IDENTIFIER, 0);
    } else {
        attr->sample_id_at =
            position(type, PERF_SAMPLE_ID, before_time | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
        attr->trailer_id_at = position(trailer, PERF_SAMPLE_ID, after_id);
    }
}

bool events_add(struct events *events, struct cursor attr, struct cursor ids)
{
    if (events->attrs.count == EVENTS_MAX || ids.left / 8 > EVENT_IDS_MAX - events->id_count)
        return false;
    array_push(&events->attrs, read_attr(attr));
    struct event_attr *added = array_last(&events->attrs);
    locate_fields(added);
    events->any_branch_counters |= (added->branch_type & BRANCH_HAS_COUNTERS) != 0;
    events->any_build_ids |= added->wants_build_ids;
    events->id_count += ids.left / 8;
    while (ids.left >= 8)
        table_find_or_add(&events->index_by_id, cursor_u64(&ids))->number = events->attrs.count;
    return true;
}

void events_free(struct events *events)
{
    array_free(&events->attrs);
    table_free(&events->index_by_id);
}
