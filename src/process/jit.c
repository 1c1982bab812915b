#include "process/jit.h"

#include "base/once.h"
#include "base/text.h"
#include "image/host.h"
#include "process/jit_dump.h"
#include "process/jit_map.h"

#define DUMP_PREFIX "jit-"
#define DUMP_SUFFIX ".dump"

#define LONGEST_RUN (3600 * NANOSECONDS_PER_SECOND)

enum {
    LEEWAY_SECONDS = 2,
    DRIFT_DIVISOR = 2000, /* NTP corrects a clock by at most 500 parts in a million */
};

struct jit_process {
    const struct search_options *search;
    int32_t pid;
    int64_t
        earliest_write; /* a file last written before this is another process's; ns since 1970 */

    /* Set once, before `has_dump`. */
    char *dump_path;
    struct jit_dump_clock clock;
    atomic_bool has_dump;

    struct once dump_reading, map_reading;
    struct jit_dump *dump;
    struct jit_map *map;
};

/*
 * The date before which the process cannot have written its files, or 0 if that cannot be told.
 * perf's clock counts from boot, and drifts a little from the one that dates files.
 */
static int64_t earliest_write(const struct search_options *search, const struct origin *origin,
                              uint64_t time)
{
    if (!time || time > INT64_MAX / 2 || search->symfs || !recorded_on_this_host(origin) ||
        !runs_recorded_release(origin))
        return 0;
    int64_t date = host_booted_at() + (int64_t)time;
    int64_t leeway = LEEWAY_SECONDS * NANOSECONDS_PER_SECOND + (int64_t)time / DRIFT_DIVISOR;
    /* Unless the recording ended soon after, it may be a copy of one from another boot. */
    int64_t end = origin->recorded_at;
    bool is_this_boot = !end || (date - leeway <= end && end - date < LONGEST_RUN);
    return is_this_boot ? date - leeway : 0;
}

struct jit_process *jit_process_create(const struct search_options *search,
                                       const struct origin *origin, int32_t pid, uint64_t time)
{
    struct jit_process *jit = allocate(1, sizeof *jit);
    jit->search = search;
    jit->pid = pid;
    jit->earliest_write = earliest_write(search, origin, time);
    return jit;
}

void jit_process_destroy(struct jit_process *jit)
{
    if (!jit)
        return;
    jit_dump_destroy(jit->dump);
    jit_map_destroy(jit->map);
    free(jit->dump_path);
    free(jit);
}

/* The PID in ".../jit-PID.dump"; 0 for any other path. */
static int32_t pid_in_dump_path(const char *path)
{
    const char *name = last_path_part(path);
    if (!starts_with(name, DUMP_PREFIX))
        return 0;
    const char *digits = name + strlen(DUMP_PREFIX);
    size_t count = strspn(digits, "0123456789");
    return count < 10 && starts_with(digits + count, DUMP_SUFFIX)
               ? (int32_t)strtol(digits, NULL, 10)
               : 0;
}

bool jit_is_dump_path(const char *path)
{
    return pid_in_dump_path(path) != 0;
}

void jit_process_add_dump(struct jit_process *jit, const char *path, uint64_t time,
                          const struct recording_info *recording)
{
    if (jit->has_dump)
        return;
    jit->dump_path = copy_string(path);
    jit->clock =
        (struct jit_dump_clock){recording->time_conversion, recording->clock_is_monotonic, time};
    jit->has_dump = true;
}

static bool load_fresh(const struct jit_process *jit, const char *root, const char *path,
                       struct file_contents *contents)
{
    char *whole_path = format_string("%s%s", root, path);
    bool is_loaded = file_contents_load(whole_path, contents) == 0;
    free(whole_path);
    if (is_loaded && contents->status.modified_at >= jit->earliest_write)
        return true;
    file_contents_free(contents);
    return false;
}

static struct jit_dump *read_dump(const struct jit_process *jit)
{
    struct file_contents contents;
    char *container = container_root(jit->search, jit->pid);
    const char *path = jit->dump_path;
    /* The last place is for a dump that was copied here along with the recording. */
    bool is_loaded = (container && load_fresh(jit, container, path, &contents)) ||
                     load_fresh(jit, search_root(jit->search), path, &contents) ||
                     (jit->search->symfs && path[0] == '/' &&
                      load_fresh(jit, jit->search->symfs, strrchr(path, '/'), &contents));
    free(container);
    return is_loaded ? jit_dump_create(contents, &jit->clock) : NULL;
}

const struct jit_code *jit_code_at(struct jit_process *jit, uint64_t address, uint64_t time)
{
    if (!jit->has_dump)
        return NULL;
    if (once_begin(&jit->dump_reading)) {
        jit->dump = read_dump(jit);
        once_end(&jit->dump_reading);
    }
    return jit->dump ? jit_dump_find(jit->dump, address, time) : NULL;
}

static bool load_map(const struct jit_process *jit, const char *root, int32_t pid,
                     struct file_contents *contents)
{
    char *path = format_string("/tmp/perf-%d.map", pid);
    bool is_loaded = load_fresh(jit, root, path, contents);
    free(path);
    return is_loaded;
}

static struct jit_map *read_map(const struct jit_process *jit)
{
    struct file_contents contents;
    char *container = container_root(jit->search, jit->pid);
    bool is_loaded =
        (container && load_map(jit, container, pid_in_container(jit->pid), &contents)) ||
        load_map(jit, search_root(jit->search), jit->pid, &contents);
    free(container);
    return is_loaded ? jit_map_create(contents) : NULL;
}

const char *jit_map_name(struct jit_process *jit, uint64_t address, uint64_t *start)
{
    if (once_begin(&jit->map_reading)) {
        jit->map = read_map(jit);
        once_end(&jit->map_reading);
    }
    return jit->map ? jit_map_find(jit->map, address, start) : NULL;
}
