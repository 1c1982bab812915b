#include "process/jit_files.h"

#include "base/numbers.h"
#include "base/text.h"
#include "image/host.h"

#define LONGEST_RUN (3600 * NANOSECONDS_PER_SECOND)

enum {
    LEEWAY_SECONDS = 2,
    DRIFT_DIVISOR = 2000, /* NTP corrects a clock by at most 500 parts in a million */
};

/* perf's own clock counts from boot. Any clock may drift a little from the one that dates files. */
int64_t jit_date_before(const struct origin *origin, uint64_t time)
{
    if (!time || MAX(time, MAX(origin->clock_date, origin->clock_time)) > INT64_MAX / 3 ||
        !recorded_on_this_host(origin) || !runs_recorded_release(origin))
        return 0;
    int64_t elapsed = (int64_t)time - (int64_t)origin->clock_time;
    int64_t date = ((int64_t)origin->clock_date ?: host_booted_at()) + elapsed;
    int64_t leeway = LEEWAY_SECONDS * NANOSECONDS_PER_SECOND + MAX(elapsed, 0) / DRIFT_DIVISOR;
    /* Unless the recording ended soon after, it may be a copy of one from another boot. */
    int64_t end = origin->recorded_at;
    bool is_this_boot = date - leeway <= (end ?: host_date()) && (!end || end - date < LONGEST_RUN);
    return is_this_boot ? date - leeway : 0;
}

struct jit_places jit_places_of(const struct search_options *search, const struct origin *origin,
                                int32_t pid, uint64_t time)
{
    return (struct jit_places){
        .search = search,
        .pid = pid,
        .may_be_on_host = !search->symfs || recorded_on_this_host(origin),
        .is_live = !origin->recorded_at,
        .earliest_write = jit_date_before(origin, time),
    };
}

static char *find_under(const char *root, const char *path, int64_t earliest_write)
{
    if (!root)
        return NULL;
    char *whole_path = format_string("%s%s", root, path);
    struct file_status status;
    if (file_status_of(whole_path, &status) == 0 &&
        (!earliest_write || status.modified_at >= earliest_write))
        return whole_path;
    free(whole_path);
    return NULL;
}

/* `inner_path` is the same file as a process in a container would name it. */
static char *find(const struct jit_places *places, const char *path, const char *inner_path)
{
    const char *symfs = places->search->symfs;
    char *container = container_root(places->search, places->pid);
    char *flat_path = format_string("/%s", last_path_part(path));
    char *found = find_under(symfs, path, 0);
    found = found ?: find_under(symfs, flat_path, 0);
    found = found ?: find_under(container, inner_path, places->earliest_write);
    found = found ?: find_under(places->may_be_on_host ? "" : NULL, path, places->earliest_write);
    free(flat_path);
    free(container);
    return found;
}

char *jit_find_dump(const struct jit_places *places, const char *path)
{
    return find(places, path, path);
}

char *jit_find_own_map(const struct jit_places *places)
{
    char *path = format_string(JIT_MAP_PATH, places->pid);
    char *inner_path = format_string(JIT_MAP_PATH, pid_in_container(places->pid));
    char *found = find(places, path, inner_path);
    free(inner_path);
    free(path);
    return found;
}

bool jit_load_if_longer(const char *path, size_t size, struct file_contents *contents)
{
    struct file_status status;
    if (!path || file_status_of(path, &status) || status.size <= size ||
        file_contents_load(path, contents))
        return false;
    if (contents->bytes.size > size)
        return true;
    file_contents_free(contents); /* it has been rewritten meanwhile */
    return false;
}

bool jit_is_map_name(const char *name)
{
    return starts_with(name, "perf-") && ends_with(name, ".map");
}
