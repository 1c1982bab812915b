#include "session/census.h"

#include "base/numbers.h"
#include "base/text.h"

#include <inttypes.h>

enum {
    MOST_LISTED = 20,
    MICROSECONDS_PER_SECOND = 1000000,
};

/* One value more than can be listed is kept, to show that the list is incomplete. */
static bool has_room(const struct interner *values)
{
    return interner_count(values) <= MOST_LISTED;
}

static void add_id(struct interner *ids, int32_t id)
{
    if (id >= 0 && has_room(ids))
        intern(ids, &id, sizeof id);
}

void census_add(struct census *census, int32_t pid, int32_t tid, int32_t cpu, const char *comm,
                uint64_t time)
{
    if (has_room(&census->comms))
        intern_string(&census->comms, comm);
    add_id(&census->pids, pid);
    add_id(&census->tids, tid);
    add_id(&census->cpus, cpu);
    census->first_time = census->first_time ?: time;
    census->last_time = MAX(census->last_time, time);
}

static void append_values(struct text *text, const char *title, const struct interner *values,
                          bool are_ids)
{
    text_printf(text, "; its %s are", title);
    for (uint32_t i = 0; i < MIN(interner_count(values), (size_t)MOST_LISTED); i++) {
        text_append_string(text, i ? ", " : " ");
        if (are_ids)
            text_printf(text, "%" PRId32, *(const int32_t *)interned(values, i));
        else
            text_append_shell_word(text, interned(values, i));
    }
    if (!interner_count(values))
        text_append_string(text, " not known");
    else if (!has_room(values))
        text_append_string(text, " and more");
}

static void append_seconds(struct text *text, const char *before, uint64_t microseconds)
{
    text_printf(text, "%s%" PRIu64 ".%06" PRIu64, before, microseconds / MICROSECONDS_PER_SECOND,
                microseconds % MICROSECONDS_PER_SECOND);
}

bool census_describe(const struct census *census, const struct filter *filter, const char *path,
                     struct error *message)
{
    if (!interner_count(&census->comms))
        return false;
    struct text text = {0};
    if (filter->comms.count)
        append_values(&text, "commands", &census->comms, false);
    if (filter->pids.count)
        append_values(&text, "pids", &census->pids, true);
    if (filter->tids.count)
        append_values(&text, "tids", &census->tids, true);
    if (filter->cpus.count)
        append_values(&text, "CPUs", &census->cpus, true);
    if (filter->files.count)
        text_append_string(&text, "; `perf-unwind report --by library` lists its files");
    if (filter->times.count && census->last_time) {
        append_seconds(&text, "; its times are ", census->first_time / 1000);
        append_seconds(&text, ",", (census->last_time + 999) / 1000);
    }
    fail(message, "%s: the filters match nothing%s", path, text_string(&text));
    array_free(&text);
    return true;
}

void census_free(struct census *census)
{
    interner_free(&census->comms);
    interner_free(&census->pids);
    interner_free(&census->tids);
    interner_free(&census->cpus);
}
