/* The numbers of the perf.data format that <linux/perf_event.h> lacks, and a record's framing. */
#pragma once

#include "base/cursor.h"

#include <linux/perf_event.h>

enum {
    RECORD_HEADER_SIZE = 8,
    RECORD_SIZE_MAX = UINT16_MAX,
    PIPE_HEADER_SIZE = 16,
    SECTION_SIZE = 16, /* an offset and a size */
    BUILD_ID_PATH_AT = 36,
    MISC_BUILD_ID_HAS_SIZE = 1 << 15,
    TRACING_HEADER_SIZE_MAX = 16,
};

enum record_type {
    TYPE_DEFERRED_CHAIN = 22,
    TYPE_ATTR = 64, /* from here on, records come from perf and not from the kernel */
    TYPE_NOTE = 65, /* once HEADER_EVENT_TYPE; see notes.h */
    TYPE_TRACING_DATA = 66,
    TYPE_BUILD_ID = 67,
    TYPE_FINISHED_ROUND = 68,
    TYPE_AUXTRACE = 71,
    TYPE_THREAD_MAP = 73,
    TYPE_EVENT_UPDATE = 78,
    TYPE_TIME_CONVERSION = 79,
    TYPE_FEATURE = 80,
    TYPE_COMPRESSED = 81,
    TYPE_FINISHED_INIT = 82,
    TYPE_COMPRESSED2 = 83,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_DESCRIPTION = 8,
    FEATURE_CPU_ID = 9,
    FEATURE_TOTAL_MEMORY = 10,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_DESCRIPTIONS = 12,
    FEATURE_TRACE_INDEX = 18,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_ELF_MACHINE = 33,
    FEATURE_LIMIT = 256,
};

/* A record as it lies in the input. `size` covers the header, and all of it is readable. */
struct raw_record {
    const uint8_t *data;
    uint32_t type;
    uint16_t misc, size;
    bool swapped;
};

/* Reads the header at `data`. The caller checks `size` against the bytes that it has. */
static inline struct raw_record raw_record_at(const uint8_t *data, bool swapped)
{
    return (struct raw_record){
        .data = data,
        .type = (uint32_t)load_unsigned(data, 4, swapped),
        .misc = (uint16_t)load_unsigned(data + 4, 2, swapped),
        .size = (uint16_t)load_unsigned(data + 6, 2, swapped),
        .swapped = swapped,
    };
}

static inline struct cursor raw_record_body(const struct raw_record *record)
{
    return cursor_over(record->data + RECORD_HEADER_SIZE, (size_t)record->size - RECORD_HEADER_SIZE,
                       record->swapped);
}

static inline unsigned raw_record_cpu_mode(const struct raw_record *record)
{
    return record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline bool raw_record_is_from_guest(const struct raw_record *record)
{
    unsigned mode = raw_record_cpu_mode(record);
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

/* Steps over `count` items, failing the cursor if the product overflows. */
static inline const uint8_t *take_items(struct cursor *cursor, uint64_t count, uint64_t item_size)
{
    uint64_t size;
    return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}
