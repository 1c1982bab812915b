/* The recording's events: how each lays out its records, and which one a record belongs to. */
#pragma once

#include "base/table.h"
#include "perfdata/format.h"

#include "base/array.h"

enum {
    EVENTS_MAX = 65536,
    EVENT_IDS_MAX = 1 << 22,
};

/* perf appends the totals of --off-cpu with times from here on, so that they sort last. */
#define FIRST_INVENTED_TIME (UINT64_MAX << 32)

/* What is used of a perf_event_attr. */
struct event_attr {
    uint32_t type;
    uint64_t config;
    uint64_t period;         /* or samples a second, with `is_frequency` */
    uint64_t implied_period; /* of a sample that does not state its own */
    uint64_t sample_type, read_format, branch_type;
    uint64_t user_register_mask, interrupt_register_mask;
    uint32_t user_register_count;
    uint32_t stack_size;
    bool is_frequency, is_inherited, has_trailer, defers_chains;
    bool has_monotonic_clock, wants_build_ids, wants_switches;
    bool excludes_user, excludes_kernel;
    bool is_off_cpu; /* told by its name */
    /* Byte positions, 0 when absent: from a sample's start, and back from another record's end. */
    uint8_t sample_id_at, sample_time_at, trailer_id_at, trailer_time_at;
};

/* All zeroes is a recording without events. */
struct events {
    ARRAY(struct event_attr) attrs;
    struct table index_by_id; /* to the index + 1 */
    size_t id_count;
    bool any_branch_counters, any_build_ids;
};

enum {
    BRANCH_HAS_INDEX = 1 << 17,
    BRANCH_HAS_COUNTERS = 1 << 19,
};

/* `attr` may have any size; `ids` holds 64-bit values. False past either limit. */
bool events_add(struct events *events, struct cursor attr, struct cursor ids);
void events_free(struct events *events);

/* Makes an attr that asks for stack dumps ask for whole call chains instead. */
void attr_exchange_dump_for_chain(uint8_t *attr, size_t size, bool swapped);

/* NULL if there is none. */
static inline const struct event_attr *events_find(const struct events *events, uint64_t id)
{
    const struct table_slot *slot = table_find(&events->index_by_id, id);
    return slot ? &events->attrs.items[slot->number - 1] : NULL;
}

static inline uint32_t events_index(const struct events *events, const struct event_attr *attr)
{
    return (uint32_t)(attr - events->attrs.items);
}

/* The 64-bit field at a position of struct event_attr; 0 if absent or outside the record. */
static inline uint64_t record_field(const struct raw_record *record, size_t in_sample,
                                    size_t in_trailer)
{
    size_t at = record->type == PERF_RECORD_SAMPLE ? in_sample : record->size - in_trailer;
    if (at < RECORD_HEADER_SIZE || at > (size_t)record->size - 8)
        return 0;
    return load_unsigned(record->data + at, 8, record->swapped);
}

/* For a kernel record. NULL if it is a sample with an unknown id, or there are no events. */
static inline const struct event_attr *events_owner(const struct events *events,
                                                    const struct raw_record *record)
{
    if (events->attrs.count == 0)
        return NULL;
    const struct event_attr *first = events->attrs.items;
    if (events->attrs.count == 1)
        return first;
    uint64_t id = record_field(record, first->sample_id_at, first->trailer_id_at);
    const struct event_attr *attr = id ? events_find(events, id) : first;
    return attr || record->type == PERF_RECORD_SAMPLE ? attr : first;
}

/* 0 when it has none. `attr` may be NULL. */
static inline uint64_t record_time(const struct raw_record *record, const struct event_attr *attr)
{
    uint64_t time = attr ? record_field(record, attr->sample_time_at, attr->trailer_time_at) : 0;
    return time == UINT64_MAX ? 0 : time;
}

static inline bool event_is_clock(const struct event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The bytes taken by those of the 64-bit `fields` that `present` has. */
static inline size_t size_of_fields(uint64_t present, uint64_t fields)
{
    size_t size = 0;
    for (uint64_t left = present & fields; left; left &= left - 1)
        size += 8;
    return size;
}
