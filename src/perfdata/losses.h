/* Counts the samples that the kernel dropped or never took. */
#pragma once

#include "perfdata/events.h"
#include "perfdata/recording.h"

/* All zeroes is no loss. */
struct losses {
    uint64_t told_by_kernel; /* in LOST records, as ring buffers overflowed */
    uint64_t told_by_perf;   /* the same losses, read from the counters at the end */
    uint64_t in_hardware;
    struct table throttled_since; /* by stream id: the low bits of the time, made odd */
};

/* Takes LOST, LOST_SAMPLES, THROTTLE and UNTHROTTLE records, and updates the totals in `info`. */
void losses_add(struct losses *losses, const struct event_attr *attr,
                const struct raw_record *record, struct recording_info *info);
void losses_free(struct losses *losses);
