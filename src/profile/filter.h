/* Which samples to keep, spelled as perf spells it. All zeroes keeps the default event whole. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "perfdata/recording.h"

struct id_list {
    int32_t *items;
    size_t count, capacity;
};

struct time_range {
    uint64_t first, last; /* nanoseconds, inclusive */
    /* Instead, if `to` is not 0: fractions of the time from the first sample to the last. */
    double from, to;
};

struct filter {
    const char *event;
    struct id_list pids, tids;
    ARRAY(char *) comms;
    ARRAY(struct time_range) times;
};

/* Each adds to what was given before. */
bool filter_add_ids(struct id_list *ids, const char *list, struct error *error);
void filter_add_comms(struct filter *filter, const char *list);
bool filter_add_times(struct filter *filter, const char *ranges, struct error *error);
void filter_free(struct filter *filter);

bool filter_keeps_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm);
bool filter_keeps_time(const struct filter *filter, const struct recording_info *info,
                       uint64_t time);
bool filter_has_relative_times(const struct filter *filter);
bool filter_drops_samples(const struct filter *filter);
