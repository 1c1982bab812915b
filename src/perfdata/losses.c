#include "perfdata/losses.h"

#include "base/numbers.h"

enum {
    MISC_DROPPED_BY_FILTER = 1 << 15,
    /* The next timer tick ends a throttle; if its end comes later, the task was not running. */
    LONGEST_TICK_NS = 10000000,
};

/* At least one, which is all that can be said of an event with no known rate. */
static uint64_t samples_within(const struct event_attr *attr, uint64_t nanoseconds)
{
    uint64_t samples = 0;
    if (attr && attr->is_frequency)
        samples = nanoseconds * MIN(attr->period, NANOSECONDS_PER_SECOND) / NANOSECONDS_PER_SECOND;
    else if (attr && attr->period && event_is_clock(attr))
        samples = nanoseconds / attr->period;
    return MAX(samples, 1);
}

static void add_throttle(struct losses *losses, const struct event_attr *attr,
                         const struct raw_record *record, struct recording_info *info)
{
    struct cursor body = raw_record_body(record);
    uintptr_t time = (uintptr_t)cursor_u64(&body) | 1;
    cursor_take(&body, 8); /* id */
    uint64_t stream = cursor_u64(&body);
    if (record->type == PERF_RECORD_THROTTLE) {
        info->throttles++;
        if (losses->throttled_since.count < EVENT_IDS_MAX)
            table_find_or_add(&losses->throttled_since, stream)->number = time;
        return;
    }
    struct table_slot *since = table_find(&losses->throttled_since, stream);
    if (!since)
        return;
    info->throttled_samples += samples_within(attr, MIN(time - since->number, LONGEST_TICK_NS));
    table_remove(&losses->throttled_since, since);
}

static void add_lost(struct losses *losses, const struct event_attr *attr,
                     const struct raw_record *record, struct recording_info *info)
{
    struct cursor body = raw_record_body(record);
    uint64_t *total = &losses->told_by_kernel;
    if (record->type == PERF_RECORD_LOST)
        cursor_take(&body, 8); /* id */
    else if (record->misc & MISC_DROPPED_BY_FILTER)
        return;
    else
        total = record_time(record, attr) ? &losses->in_hardware : &losses->told_by_perf;
    *total = add_saturating(*total, cursor_u64(&body));
    info->lost_samples =
        add_saturating(MAX(losses->told_by_kernel, losses->told_by_perf), losses->in_hardware);
}

void losses_add(struct losses *losses, const struct event_attr *attr,
                const struct raw_record *record, struct recording_info *info)
{
    if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE)
        add_throttle(losses, attr, record, info);
    else
        add_lost(losses, attr, record, info);
}

void losses_free(struct losses *losses)
{
    table_free(&losses->throttled_since);
}
