#include "process/jit.h"

#include "base/numbers.h"
#include "base/text.h"
#include "image/host.h"
#include "process/jit_capture.h"
#include "process/jit_foreign_maps.h"
#include "process/jit_map.h"
#include "process/jit_map_watch.h"
#include "process/jit_mapped_dump.h"
#include "process/jit_timed_map.h"

#include <pthread.h>

#define DUMP_PREFIX "jit-"
#define DUMP_SUFFIX ".dump"

enum {
    MOST_DUMPS = 256,
    MOST_REGIONS = 16,     /* the first are enough to recognise a map by */
    PAUSE_PER_READING = 4, /* of a growing map, as a multiple of the time that it took */
};

/* The reader adds to the list while others follow it. */
struct dump_link {
    struct mapped_dump *dump;
    _Atomic(struct dump_link *) next;
};

struct jit_process {
    struct jit_places places;
    struct jit_start start;
    int64_t unsampled_until; /* a date before the first sample; 0 if not known */
    _Atomic(struct dump_link *) dumps;
    struct jit_range regions[MOST_REGIONS];
    _Atomic size_t region_count;
    _Atomic runtime_set runtimes;
    /* NULL unless it is being recorded. They use the monotonic clock. */
    struct jit_capture *capture;
    struct timed_map *timed_map;
    uint64_t clock_lead; /* of that clock over the recording's, modulo 2^64 */
    bool has_made_map;   /* only for the watch's thread */

    pthread_mutex_t lock; /* guards what follows */
    struct jit_map *map;  /* under its own pid */
    size_t map_size;
    int64_t next_look_at_map; /* a date */
    bool has_ended;
    struct jit_map *foreign_map; /* under any other */
    bool has_sought_foreign_map;
    struct interner names;
};

/*
 * HotSpot's map is written at exit, and lists only the last code at each address. The moment when
 * it is made is the last chance to see where that is not the code that the samples met.
 */
static void look_for_replaced_code(void *context)
{
    struct jit_process *jit = context;
    bool awaits_map = jit->runtimes & 1U << RUNTIME_HOTSPOT && !jit->has_made_map;
    char *path = awaits_map ? jit_find_own_map(&jit->places) : NULL;
    if (path) {
        jit->has_made_map = true;
        jit_capture_refresh(jit->capture);
    }
    free(path);
}

static void follow_while_running(struct jit_process *jit, const struct origin *origin)
{
    if (!jit->start.clock_is_monotonic) {
        if (!origin->clock_date)
            return;
        jit->clock_lead = origin->clock_date - (uint64_t)host_booted_at() - origin->clock_time;
    }
    jit->capture = jit_capture_create(jit->start.pid);
    if (!jit->start.watch)
        return;
    jit->timed_map = timed_map_create(jit->start.watch, &jit->places, jit);
    char *folder = format_string("/proc/%d/root" JIT_MAP_FOLDER, jit->start.pid);
    map_watch_listen(jit->start.watch, folder, (struct map_listener){look_for_replaced_code, jit});
    free(folder);
}

static int64_t on_host_clock(const struct jit_process *jit, uint64_t time)
{
    return (int64_t)(time + jit->clock_lead);
}

struct jit_process *jit_process_create(const struct search_options *search,
                                       const struct origin *origin, struct jit_start start)
{
    struct jit_process *jit = allocate(1, sizeof *jit);
    jit->places = jit_places_of(search, origin, start.pid, start.time);
    jit->start = start;
    pthread_mutex_init(&jit->lock, NULL);
    jit->unsampled_until = jit_date_before(origin, start.first_sample_time);
    if (search->reads_processes && jit->places.is_live)
        follow_while_running(jit, origin);
    return jit;
}

void jit_process_destroy(struct jit_process *jit)
{
    if (!jit)
        return;
    if (jit->timed_map)
        map_watch_ignore(jit->start.watch, jit);
    for (struct dump_link *link; (link = jit->dumps);) {
        jit->dumps = link->next;
        mapped_dump_destroy(link->dump);
        free(link);
    }
    jit_capture_destroy(jit->capture);
    timed_map_destroy(jit->timed_map);
    interner_free(&jit->names);
    pthread_mutex_destroy(&jit->lock);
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

void jit_process_set_runtimes(struct jit_process *jit, runtime_set runtimes)
{
    jit->runtimes = runtimes;
}

runtime_set jit_process_runtimes(const struct jit_process *jit)
{
    return jit ? jit->runtimes : 0;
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
    _Atomic(struct dump_link *) *end = &jit->dumps;
    for (size_t count = 1; *end; end = &(*end)->next, count++) {
        if (count == MOST_DUMPS || strcmp(mapped_dump_path((*end)->dump), path) == 0)
            return;
    }
    struct jit_dump_clock clock = {recording->time_conversion, recording->clock_is_monotonic, time};
    struct dump_link *link = allocate(1, sizeof *link);
    link->dump = mapped_dump_create(path, &clock, &jit->places, jit);
    *end = link;
}

const char *jit_process_problem(const struct jit_process *jit)
{
    const char *problem = NULL;
    for (const struct dump_link *link = jit->dumps; link && !problem; link = link->next)
        problem = mapped_dump_problem(link->dump);
    return problem;
}

static struct jit_answer ask_dumps(const struct jit_process *jit, uint64_t address, uint64_t time)
{
    struct jit_query query = {address, time, .pid = jit->start.pid, .parted_at = time};
    struct jit_answer best = {0};
    for (; jit; jit = jit->start.parent) {
        for (const struct dump_link *link = jit->dumps; link; link = link->next)
            mapped_dump_ask(link->dump, &query, &best);
        query.parted_at = MIN(query.parted_at, jit->start.time);
    }
    return best;
}

static bool may_be_outdated(const struct jit_process *jit, struct jit_answer answer, uint64_t time)
{
    if ((int64_t)time < answer.lost_from)
        return false;
    runtime_set runtimes = jit->runtimes;
    return count_bits(runtimes) != 1 || !runtime_facts(runtimes)->keeps_all_code;
}

const struct jit_code *jit_load_since(struct jit_process *jit, uint64_t address, uint64_t time,
                                      uint64_t *since)
{
    struct jit_answer answer = ask_dumps(jit, address, time);
    bool is_lost = answer.code && may_be_outdated(jit, answer, time);
    *since = MIN((uint64_t)MAX(is_lost ? answer.lost_from : answer.loaded_at, 0), time);
    return is_lost ? NULL : answer.code;
}

/* Whether a load was still in place at a time of which its dump has lost the records. */
static bool has_lasted(const struct jit_process *jit, const struct jit_code *code, uint64_t time)
{
    struct region bytes = {code->instructions.data, code->instructions.size, code->address};
    return jit->capture && !jit_code_has_twin(code) &&
           jit_capture_confirms(jit->capture, bytes, on_host_clock(jit, time));
}

const struct jit_code *jit_code_at(struct jit_process *jit, uint64_t address, uint64_t time)
{
    struct jit_answer answer = ask_dumps(jit, address, time);
    if (answer.code && (!may_be_outdated(jit, answer, time) || has_lasted(jit, answer.code, time)))
        return answer.code;
    const struct jit_code *line = NULL;
    for (; !line && jit && jit->timed_map; jit = jit->start.parent) {
        line = timed_map_at(jit->timed_map, address, on_host_clock(jit, time));
        time = MIN(time, jit->start.time);
    }
    return line;
}

struct jit_page *jit_page_at(struct jit_process *jit, uint64_t address, uint64_t time,
                             bool is_caller)
{
    /*
     * Where the runtime guarantees frame pointers, they are safer than code copied after the
     * sample.
     */
    if (!jit->capture || (is_caller && runtime_jit_frames(jit->runtimes) == JIT_FRAMES_ALL))
        return NULL;
    return jit_capture_page(jit->capture, address, on_host_clock(jit, time));
}

static const struct jit_map *own_map(struct jit_process *jit)
{
    int64_t began = host_date();
    if (began < jit->next_look_at_map)
        return jit->map;
    char *path = jit_find_own_map(&jit->places);
    struct file_contents contents;
    if (jit_load_if_longer(path, jit->map_size, &contents)) {
        /* Archives and images may date every file to 1970. */
        int64_t written_at = contents.status.modified_at;
        jit_map_destroy(jit->map);
        jit->map_size = contents.bytes.size;
        jit->map = jit_map_create(contents, written_at > host_booted_at() &&
                                                written_at < jit->unsampled_until);
    }
    free(path);
    int64_t now = host_date();
    jit->next_look_at_map = jit->places.is_live && !jit->has_ended
                                ? now + PAUSE_PER_READING * (now - began)
                                : INT64_MAX;
    return jit->map;
}

static const struct jit_map *foreign_map(struct jit_process *jit)
{
    struct file_contents contents;
    if (!jit->has_sought_foreign_map && !jit->foreign_map && jit->start.foreign_maps &&
        foreign_maps_load(jit->start.foreign_maps, &jit->places, jit->regions, jit->region_count,
                          &contents))
        jit->foreign_map = jit_map_create(contents, false);
    jit->has_sought_foreign_map = true;
    return jit->foreign_map;
}

bool jit_process_is_live(const struct jit_process *jit)
{
    return jit->places.is_live;
}

void jit_process_end(struct jit_process *jit)
{
    for (; jit && jit->places.is_live; jit = jit->start.parent) {
        pthread_mutex_lock(&jit->lock);
        if (!jit->has_ended) {
            jit->next_look_at_map = 0;
            jit->has_sought_foreign_map = false;
        }
        for (const struct dump_link *link = jit->dumps; link && !jit->has_ended; link = link->next)
            mapped_dump_read_to_end(link->dump);
        jit->has_ended = true;
        pthread_mutex_unlock(&jit->lock);
    }
}

/* A child's map comes before its parent's. False if none of them has one. */
static bool ask_maps(struct jit_process *jit, const struct jit_map *(*map_of)(struct jit_process *),
                     uint64_t address, struct jit_claim *claim)
{
    bool has_map = false;
    for (; jit && !claim->is_claimed; jit = jit->start.parent) {
        pthread_mutex_lock(&jit->lock);
        const struct jit_map *map = map_of(jit);
        if (map)
            *claim = jit_map_find(map, address, &jit->names);
        has_map |= map != NULL;
        pthread_mutex_unlock(&jit->lock);
    }
    return has_map;
}

struct jit_claim jit_claim_at(const struct module *module, uint64_t address)
{
    const struct jit_code *code = module->code;
    if (code && address - code->address < code->size)
        return (struct jit_claim){code->name, {code->address, code->size}, .is_claimed = true};
    const struct jit_claim ambiguous = {.is_claimed = true, .is_ambiguous = true};
    if (code && !code->name)
        return ambiguous;
    struct jit_claim claim = {0};
    if (!ask_maps(module->jit, own_map, address, &claim))
        ask_maps(module->jit, foreign_map, address, &claim);
    if (claim.is_claimed && module->page && jit_page_was_replaced_at(module->page, address))
        return ambiguous;
    return claim;
}
