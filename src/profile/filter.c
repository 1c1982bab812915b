#include "profile/filter.h"

#include "base/numbers.h"
#include "base/text.h"

#include <ctype.h>

enum {
    LONGEST_COMM = 15,
};

void filter_add_event(struct filter *filter, const char *event)
{
    if (filter->event && strcmp(filter->event, event) != 0) {
        char *joined = format_string("%s,%s", filter->event, event);
        free(filter->joined_events);
        event = filter->joined_events = joined;
    }
    filter->event = event;
}

bool filter_add_ids(struct id_list *ids, const char *list, struct error *error)
{
    for (const char *next = list;; next++) {
        char *end;
        long long id = strtoll(next, &end, 10);
        if (end == next || id < 0 || id > INT32_MAX || (*end && *end != ','))
            return fail(error, "'%s' is not a list of ids; write them as in 1234,1240", list);
        array_push(ids, (int32_t)id);
        next = end;
        if (!*next)
            return true;
    }
}

void filter_add_names(struct string_list *names, const char *list)
{
    char *copy = copy_string(list);
    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        array_push(names, copy_string(name));
    /* A name may itself hold a comma. */
    array_push(names, copy_string(list));
    free(copy);
}

static bool read_cpu(const char **text, int32_t *cpu)
{
    char *end;
    unsigned long long number = strtoull(*text, &end, 10);
    bool is_number = isdigit((unsigned char)**text) && number <= INT32_MAX;
    *cpu = (int32_t)number;
    *text = end;
    return is_number;
}

bool filter_add_cpus(struct filter *filter, const char *list, struct error *error)
{
    for (const char *next = list;; next++) {
        struct cpu_range range;
        bool is_range = read_cpu(&next, &range.first);
        range.last = range.first;
        if (is_range && *next == '-') {
            next++;
            is_range = read_cpu(&next, &range.last) && range.first <= range.last;
        }
        if (!is_range || (*next && *next != ','))
            return fail(error, "'%s' is not a list of CPUs; write them as in 0,4-7", list);
        array_push(&filter->cpus, range);
        if (!*next)
            return true;
    }
}

/* [+]SECONDS[.FRACTION], exactly. Leaves `time` alone if there is no number. */
static bool read_seconds(const char **text, uint64_t *time, bool *has_plus)
{
    if (**text == '+' && isdigit((unsigned char)(*text)[1])) {
        *has_plus = true;
        ++*text;
    }
    if (!isdigit((unsigned char)**text))
        return true;
    char *end;
    if (__builtin_mul_overflow(strtoull(*text, &end, 10), NANOSECONDS_PER_SECOND, time))
        return false;
    if (*end == '.')
        for (unsigned unit = NANOSECONDS_PER_SECOND / 10; isdigit((unsigned char)*++end);
             unit /= 10)
            *time += (uint64_t)(*end - '0') * unit;
    *text = end;
    return true;
}

static bool read_absolute_range(const char **text, struct time_range *range)
{
    const char *start = *text;
    *range = (struct time_range){.last = UINT64_MAX};
    if (!read_seconds(text, &range->first, &range->counts_from_start))
        return false;
    if (**text == ',') {
        ++*text;
        if (!read_seconds(text, &range->last, &range->counts_from_start))
            return false;
    }
    return *text > start && range->first <= range->last;
}

static bool read_percentage(const char **text, double *fraction)
{
    char *end;
    *fraction = strtod(*text, &end) / 100;
    if (end == *text || *end != '%')
        return false;
    *text = end + 1;
    return true;
}

/* A%-B%, or the Nth slice of a size: A%/N. A% alone is the first slice. */
static bool read_relative_range(const char **text, struct time_range *range)
{
    *range = (struct time_range){0};
    if (!read_percentage(text, &range->to))
        return false;
    if (**text == '-') {
        ++*text;
        range->from = range->to;
        if (!read_percentage(text, &range->to))
            return false;
    } else if (**text == '/') {
        char *end;
        double slice = (double)strtol(*text + 1, &end, 10);
        *text = end;
        range->from = range->to * (slice - 1);
        range->to *= slice;
    }
    return range->from >= 0 && range->from < range->to && range->to < 1.000001;
}

bool filter_add_times(struct filter *filter, const char *ranges, struct error *error)
{
    bool relative = strchr(ranges, '%') != NULL;
    const char *separators = relative ? " ," : " ";
    const char *next = ranges;
    do {
        struct time_range range;
        bool is_range =
            relative ? read_relative_range(&next, &range) : read_absolute_range(&next, &range);
        if (!is_range || (*next && !strchr(separators, *next)))
            return fail(
                error,
                "'%s' is not a time range; write START,STOP in seconds (either may be left "
                "out), +1,+2.5 from the first sample, 0%%-25%%, or 10%%/2 for the second tenth",
                ranges);
        array_push(&filter->times, range);
        next += strspn(next, separators);
    } while (*next);
    return true;
}

static void free_names(struct string_list *names)
{
    ARRAY_FOREACH(name, names)
        free(*name);
    array_free(names);
}

void filter_free(struct filter *filter)
{
    free_names(&filter->comms);
    free_names(&filter->files);
    array_free(&filter->cpus);
    array_free(&filter->pids);
    array_free(&filter->tids);
    array_free(&filter->times);
    free(filter->joined_events);
}

bool id_list_has(const struct id_list *ids, int32_t id)
{
    ARRAY_FOREACH(listed, ids)
        if (*listed == id)
            return true;
    return false;
}

static bool keeps_id(const struct id_list *ids, int32_t id)
{
    return ids->count == 0 || id_list_has(ids, id);
}

bool filter_keeps_cpu(const struct filter *filter, int32_t cpu)
{
    ARRAY_FOREACH(range, &filter->cpus)
        if (cpu >= range->first && cpu <= range->last)
            return true;
    return filter->cpus.count == 0;
}

bool filter_keeps_file(const struct filter *filter, const char *path)
{
    ARRAY_FOREACH(listed, &filter->files)
        if (strcmp(*listed, path) == 0 || strcmp(*listed, last_path_part(path)) == 0)
            return true;
    return filter->files.count == 0;
}

bool filter_keeps_thread(const struct filter *filter, int32_t pid, int32_t tid, const char *comm)
{
    if (!keeps_id(&filter->pids, pid) || !keeps_id(&filter->tids, tid))
        return false;
    /* The kernel shortens names, and users type them whole. */
    ARRAY_FOREACH(listed, &filter->comms)
        if (starts_with(*listed, comm) &&
            (!(*listed)[strlen(comm)] || strlen(comm) == LONGEST_COMM))
            return true;
    return filter->comms.count == 0;
}

static bool in_range(const struct time_range *range, const struct recording_info *info,
                     uint64_t time)
{
    if (range->to <= 0)
        return time >= range->first && time <= range->last;
    double span = (double)(info->last_sample_time - info->first_sample_time);
    double elapsed = (double)(int64_t)(time - info->first_sample_time);
    return elapsed >= range->from * span && (elapsed < range->to * span || range->to > 0.999999);
}

bool filter_keeps_time(const struct filter *filter, const struct recording_info *info,
                       uint64_t start, uint64_t time)
{
    ARRAY_FOREACH(range, &filter->times)
        if (in_range(range, info, range->counts_from_start ? time - MIN(start, time) : time))
            return true;
    return filter->times.count == 0;
}

/* A range that reaches the first or the last sample also takes in the time beyond it. */
static struct time_range on_the_clock(struct time_range range, const struct recording_info *info,
                                      uint64_t start)
{
    if (range.to > 0) {
        double span = (double)(info->last_sample_time - info->first_sample_time);
        range.first = range.from > 0 ? info->first_sample_time + (uint64_t)(range.from * span) : 0;
        range.last = range.to > 0.999999 ? UINT64_MAX
                                         : info->first_sample_time + (uint64_t)(range.to * span);
    } else if (range.counts_from_start) {
        range.first = range.first ? add_saturating(range.first, start) : 0;
        range.last = add_saturating(range.last, start);
    }
    return range;
}

uint64_t filter_clip_time(const struct filter *filter, const struct recording_info *info,
                          uint64_t start, uint64_t from, uint64_t to)
{
    /* Ranges may overlap, so each step takes the one that starts first in what is left. */
    uint64_t kept = 0;
    while (from < to) {
        struct time_range next = {.first = to, .last = to};
        ARRAY_FOREACH(given, &filter->times) {
            struct time_range range = on_the_clock(*given, info, start);
            if (range.last > from && range.first < next.first)
                next = range;
        }
        kept += MIN(next.last, to) - MAX(next.first, from);
        from = next.last;
    }
    return kept;
}

bool filter_has_relative_times(const struct filter *filter)
{
    ARRAY_FOREACH(range, &filter->times)
        if (range->to > 0)
            return true;
    return false;
}

bool filter_drops_samples(const struct filter *filter)
{
    return filter->pids.count || filter->tids.count || filter->comms.count || filter->times.count ||
           filter->files.count || filter->cpus.count;
}
