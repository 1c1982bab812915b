#include "process/jit.h"

#include "base/once.h"
#include "base/text.h"
#include "image/host.h"
#include "process/jit_dump.h"
#include "process/jit_map.h"

#define MAP_PATH "/tmp/perf-%d.map"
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
    bool may_be_on_host; /* its files may lie at their own paths */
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
static int64_t find_earliest_write(const struct origin *origin, uint64_t time)
{
    if (!time || time > INT64_MAX / 2 || !recorded_on_this_host(origin) ||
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
    jit->may_be_on_host = !search->symfs || recorded_on_this_host(origin);
    jit->earliest_write = find_earliest_write(origin, time);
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

static bool load_under(const char *root, const char *path, int64_t earliest_write,
                       struct file_contents *contents)
{
    if (!root)
        return false;
    char *whole_path = format_string("%s%s", root, path);
    bool is_loaded = file_contents_load(whole_path, contents) == 0;
    free(whole_path);
    if (is_loaded && (!earliest_write || contents->status.modified_at >= earliest_write))
        return true;
    file_contents_free(contents);
    return false;
}

/* `inner_path` is the same file as a process in a container would name it. */
static bool load(const struct jit_process *jit, const char *path, const char *inner_path,
                 struct file_contents *contents)
{
    const char *symfs = jit->search->symfs;
    char *container = container_root(jit->search, jit->pid);
    char *flat_path = format_string("/%s", last_path_part(path));
    bool is_loaded =
        load_under(symfs, path, 0, contents) || load_under(symfs, flat_path, 0, contents) ||
        load_under(container, inner_path, jit->earliest_write, contents) ||
        load_under(jit->may_be_on_host ? "" : NULL, path, jit->earliest_write, contents);
    free(flat_path);
    free(container);
    return is_loaded;
}

static struct jit_dump *read_dump(const struct jit_process *jit)
{
    struct file_contents contents;
    return load(jit, jit->dump_path, jit->dump_path, &contents)
               ? jit_dump_create(contents, &jit->clock)
               : NULL;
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

static struct jit_map *read_map(const struct jit_process *jit)
{
    char *path = format_string(MAP_PATH, jit->pid);
    char *inner_path = format_string(MAP_PATH, pid_in_container(jit->pid));
    struct file_contents contents;
    bool is_loaded = load(jit, path, inner_path, &contents);
    free(inner_path);
    free(path);
    return is_loaded ? jit_map_create(contents) : NULL;
}

static struct jit_claim find_claim(const struct module *module, uint64_t address, bool wants_name)
{
    const struct jit_code *code = module->code;
    if (code && address - code->address < code->size)
        return (struct jit_claim){.name = code->name, .extent = {code->address, code->size}};
    struct jit_process *jit = module->jit;
    if (once_begin(&jit->map_reading)) {
        jit->map = read_map(jit);
        once_end(&jit->map_reading);
    }
    return jit->map ? jit_map_find(jit->map, address, wants_name) : (struct jit_claim){0};
}

struct jit_claim jit_claim_at(const struct module *module, uint64_t address)
{
    return find_claim(module, address, true);
}

bool jit_function_at(const struct module *module, uint64_t address, struct jit_range *extent)
{
    *extent = find_claim(module, address, false).extent;
    return extent->size != 0;
}
