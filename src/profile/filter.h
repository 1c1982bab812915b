/* Which samples to keep, spelled as perf spells it. All zeroes keeps the default event whole. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "perfdata/recording.h"

struct id_list {
    int32_t *items;
    size_t count, capacity;
};

struct string_list {
    char **items;
    size_t count, capacity;
};

struct cpu_range {
    int32_t first, last;
};

struct time_range {
    uint64_t first, last;   /* nanoseconds, inclusive */
    bool counts_from_start; /* they are times after the first sample */
    /* Instead, if `to` is not 0: fractions of the time from the first sample to the last. */
    double from, to;
};

struct filter {
    const char *event;   /* one, or a list, or a pattern */
    char *joined_events; /* owns it, if it was given in parts */
    struct id_list pids, tids;
    bool keeps_descendants; /* of `pids`; see session/lineage.h */
    struct string_list comms;
    struct string_list files; /* of the sampled code, by path or by name */
    ARRAY(struct cpu_range) cpus;
    ARRAY(struct time_range) times;
};

/* Each adds to what was given before. */
void filter_add_event(struct filter *filter, const char *event);
bool filter_add_ids(struct id_list *ids, const char *list, struct error *error);
void filter_add_names(struct string_list *names, const char *list);
bool filter_add_cpus(struct filter *filter, const char *list, struct error *error);
bool filter_add_times(struct filter *filter, const char *ranges, struct error *error);
void filter_free(struct filter *filter);

bool id_list_has(const struct id_list *ids, int32_t id);

bool filter_keeps_cpu(const struct filter *filter, int32_t cpu);
bool filter_keeps_file(const struct filter *filter, const char *path);
bool filter_keeps_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm);
/* `start` is the time of the first sample. */
bool filter_keeps_time(const struct filter *filter, const struct recording_info *info,
                       uint64_t start, uint64_t time);
/* How much of the time from `from` to `to` is kept. */
uint64_t filter_clip_time(const struct filter *filter, const struct recording_info *info,
                          uint64_t start, uint64_t from, uint64_t to);
bool filter_has_relative_times(const struct filter *filter);
bool filter_drops_samples(const struct filter *filter);
