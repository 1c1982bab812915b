#include "process/dates.h"

#include "base/numbers.h"

enum {
    DRIFT_DIVISOR = 10000, /* perf's clock may fall behind the others by 100 parts in a million */
};

/* Keeps sums of such numbers from overflowing. */
static bool is_plausible(uint64_t nanoseconds)
{
    return nanoseconds && nanoseconds < INT64_MAX / 3;
}

static int64_t date_by_clock(const struct recording_info *recording, const struct origin *origin,
                             int64_t time)
{
    struct clock_reference reference = recording->clock_reference;
    if (is_plausible(reference.date) && is_plausible(reference.time)) {
        int64_t elapsed = time - (int64_t)reference.time;
        return (int64_t)reference.date + elapsed + MAX(elapsed, 0) / DRIFT_DIVISOR;
    }
    /* perf's clock counts from boot. For an earlier boot the result is still an upper bound. */
    return origin->host_booted_by + time + time / DRIFT_DIVISOR;
}

/* The file was written after its last sample, even if it has been copied since. */
static int64_t date_by_file(const struct recording_info *recording, uint64_t time)
{
    uint64_t last = recording->last_sample_time;
    if (!is_plausible((uint64_t)recording->written_at) || !is_plausible(last) || time > last)
        return INT64_MAX;
    return recording->written_at - (int64_t)(last - time);
}

/* A date by which `time` had certainly come; 0 if none is known. */
static int64_t latest_date_of(const struct recording_info *recording, const struct origin *origin,
                              uint64_t time)
{
    if (!is_plausible(time))
        return 0;
    int64_t by_clock = date_by_clock(recording, origin, (int64_t)time);
    int64_t by_file = date_by_file(recording, time);
    return MIN(by_clock, by_file);
}

/* perf gives its version, and the kernel a generation. Other writers may make their times up. */
static bool has_real_times(const struct image_identity *identity,
                           const struct recording_info *recording)
{
    return recording->perf_version || identity->generation;
}

void date_mapping(struct image_identity *identity, const struct recording_info *recording,
                  uint64_t time)
{
    const struct origin *origin = identity->origin;
    if (!origin->host_booted_by || !identity->inode || is_injected(identity) ||
        !has_real_times(identity, recording))
        return;
    int64_t end = latest_date_of(recording, origin, recording->last_sample_time);
    identity->recording_ended_by = end;
    /* What perf copied from /proc has no time. */
    identity->mapped_by = time ? latest_date_of(recording, origin, time) : end;
}
