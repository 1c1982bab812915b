#include "process/jit.h"

#include "base/numbers.h"
#include "base/once.h"
#include "base/text.h"
#include "image/host.h"
#include "process/jit_dump.h"
#include "process/jit_files.h"
#include "process/jit_map.h"

#define DUMP_PREFIX "jit-"
#define DUMP_SUFFIX ".dump"

enum {
    MOST_DUMPS = 256,
    MOST_REGIONS = 16, /* the first are enough to recognise a map by */
};

struct mapped_dump {
    char *path;
    struct jit_dump_clock clock;
    struct once reading;
    struct jit_dump *dump; /* NULL if it is of no use */
    char *problem;         /* NULL if it is whole */
    _Atomic(struct mapped_dump *) next;
};

struct jit_process {
    struct jit_places places;
    struct jit_start start;
    int64_t unsampled_until; /* a date before the first sample; 0 if not known */
    _Atomic(struct mapped_dump *) dumps;
    struct jit_range regions[MOST_REGIONS];
    atomic_size_t region_count;

    struct once map_reading, foreign_map_reading;
    struct jit_map *map;         /* under its own pid */
    struct jit_map *foreign_map; /* under any other */
};

struct jit_process *jit_process_create(const struct search_options *search,
                                       const struct origin *origin, struct jit_start start)
{
    struct jit_process *jit = allocate(1, sizeof *jit);
    jit->places = jit_places_of(search, origin, start.pid, start.time);
    jit->start = start;
    jit->unsampled_until = jit_date_before(origin, start.first_sample_time);
    return jit;
}

void jit_process_destroy(struct jit_process *jit)
{
    if (!jit)
        return;
    for (struct mapped_dump *mapped; (mapped = jit->dumps);) {
        jit->dumps = mapped->next;
        jit_dump_destroy(mapped->dump);
        free(mapped->problem);
        free(mapped->path);
        free(mapped);
    }
    jit_map_destroy(jit->map);
    jit_map_destroy(jit->foreign_map);
    free(jit);
}

void jit_process_add_region(struct jit_process *jit, struct jit_range region)
{
    size_t count = jit->region_count;
    /* A JIT that protects its code announces the same memory again and again. */
    for (size_t i = 0; i < count; i++) {
        if (jit->regions[i].start == region.start && jit->regions[i].size >= region.size)
            return;
    }
    if (count < MOST_REGIONS) {
        jit->regions[count] = region;
        jit->region_count = count + 1;
    }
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
    _Atomic(struct mapped_dump *) *link = &jit->dumps;
    for (size_t count = 1; *link; link = &(*link)->next, count++) {
        if (count == MOST_DUMPS || strcmp((*link)->path, path) == 0)
            return;
    }
    struct mapped_dump *mapped = allocate(1, sizeof *mapped);
    mapped->path = copy_string(path);
    mapped->clock =
        (struct jit_dump_clock){recording->time_conversion, recording->clock_is_monotonic, time};
    *link = mapped;
}

static void read_dump(const struct jit_process *jit, struct mapped_dump *mapped)
{
    struct file_contents contents;
    if (!jit_load_dump(&jit->places, mapped->path, &contents)) {
        mapped->problem = format_string("the jitdump %s was not found; copy it, from its container "
                                        "if need be, to DIR and give --symfs DIR",
                                        mapped->path);
        return;
    }
    mapped->dump = jit_dump_create(contents, &mapped->clock, jit);
    size_t offset;
    if (!mapped->dump)
        mapped->problem = format_string("the jitdump %s is empty or unreadable; let the program "
                                        "exit normally, or have it write a perf map too",
                                        mapped->path);
    else if (jit_dump_ends_early(mapped->dump, &offset))
        mapped->problem = format_string("the jitdump %s ends early at byte %zu; code that was "
                                        "compiled later is known only from a perf map",
                                        mapped->path, offset);
}

static const struct jit_dump *dump_of(const struct jit_process *jit, struct mapped_dump *mapped)
{
    if (once_begin(&mapped->reading)) {
        read_dump(jit, mapped);
        once_end(&mapped->reading);
    }
    return mapped->dump;
}

const char *jit_process_problem(const struct jit_process *jit)
{
    for (const struct mapped_dump *mapped = jit->dumps; mapped; mapped = mapped->next) {
        if (mapped->problem)
            return mapped->problem;
    }
    return NULL;
}

static bool is_better(struct jit_answer answer, struct jit_answer other)
{
    if (!answer.code || !other.code)
        return answer.code != NULL;
    return answer.is_own == other.is_own ? answer.loaded_at > other.loaded_at : answer.is_own;
}

const struct jit_code *jit_code_at(struct jit_process *jit, uint64_t address, uint64_t time)
{
    struct jit_query query = {address, time, .pid = jit->start.pid, .parted_at = time};
    struct jit_answer best = {0};
    for (; jit; jit = jit->start.parent) {
        for (struct mapped_dump *mapped = jit->dumps; mapped && mapped->clock.mapped_at <= time;
             mapped = mapped->next) {
            const struct jit_dump *dump = dump_of(jit, mapped);
            struct jit_answer answer = dump ? jit_dump_find(dump, &query) : (struct jit_answer){0};
            best = is_better(answer, best) ? answer : best;
        }
        query.parted_at = MIN(query.parted_at, jit->start.time);
    }
    return best.code;
}

static struct jit_map *own_map(struct jit_process *jit)
{
    if (once_begin(&jit->map_reading)) {
        struct file_contents contents;
        if (jit_load_own_map(&jit->places, &contents)) {
            /* Archives and images may date every file to 1970. */
            int64_t written_at = contents.status.modified_at;
            jit->map = jit_map_create(contents, written_at > host_booted_at() &&
                                                    written_at < jit->unsampled_until);
        }
        once_end(&jit->map_reading);
    }
    return jit->map;
}

static struct jit_map *foreign_map(struct jit_process *jit)
{
    if (once_begin(&jit->foreign_map_reading)) {
        struct file_contents contents;
        if (jit_load_maps_of_regions(&jit->places, jit->regions, jit->region_count, &contents))
            jit->foreign_map = jit_map_create(contents, false);
        once_end(&jit->foreign_map_reading);
    }
    return jit->foreign_map;
}

/* A child's map comes before its parent's. False if none of them has one. */
static bool ask_maps(struct jit_process *jit, struct jit_map *(*map_of)(struct jit_process *),
                     uint64_t address, bool wants_name, struct jit_claim *claim)
{
    bool has_map = false;
    for (; jit && !claim->is_claimed; jit = jit->start.parent) {
        struct jit_map *map = map_of(jit);
        if (map)
            *claim = jit_map_find(map, address, wants_name);
        has_map |= map != NULL;
    }
    return has_map;
}

static struct jit_claim find_claim(const struct module *module, uint64_t address, bool wants_name)
{
    const struct jit_code *code = module->code;
    if (code && address - code->address < code->size)
        return (struct jit_claim){
            .name = code->name, .extent = {code->address, code->size}, .is_claimed = true};
    struct jit_claim claim = {0};
    if (!ask_maps(module->jit, own_map, address, wants_name, &claim))
        ask_maps(module->jit, foreign_map, address, wants_name, &claim);
    return claim;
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
