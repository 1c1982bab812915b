#include "process/jit_timed_map.h"

#include "base/lines.h"
#include "base/numbers.h"
#include "image/host.h"
#include "process/jit_map.h"
#include "process/jit_map_watch.h"

#include <pthread.h>

enum {
    RECENT_SHARE = 16, /* of the lines, as a divisor */
};

struct line {
    struct jit_code code;
    int64_t after, by;
};

struct timed_map {
    struct map_watch *watch;
    const struct jit_places *places;
    struct jit_code unsettled;

    pthread_mutex_t lock; /* guards what follows */
    char *path;           /* NULL until it is found */
    int64_t read_at;
    size_t growths_read;
    struct map_growth last_growth;
    size_t size_read; /* up to the end of a line */
    bool is_rewritten;
    ARRAY(const struct line *) lines;
    ARRAY(struct jit_range) ranges;
    /* Only the index of the recent lines is made anew at each reading. */
    struct jit_ranges old, recent;
    uint32_t old_count;
    struct arena arena;
};

struct timed_map *timed_map_create(struct map_watch *watch, const struct jit_places *places,
                                   const struct jit_process *process)
{
    struct timed_map *map = allocate(1, sizeof *map);
    map->watch = watch;
    map->places = places;
    map->unsettled.process = process;
    pthread_mutex_init(&map->lock, NULL);
    return map;
}

void timed_map_destroy(struct timed_map *map)
{
    if (!map)
        return;
    jit_ranges_free(&map->old);
    jit_ranges_free(&map->recent);
    array_free(&map->lines);
    array_free(&map->ranges);
    arena_free(&map->arena);
    pthread_mutex_destroy(&map->lock);
    free(map->path);
    free(map);
}

/* A writer that stops within a line has a buffer, and holds back lines of code that is running. */
static bool holds_lines_back(const struct timed_map *map)
{
    return map->size_read < map->last_growth.size;
}

static void add_growth(struct timed_map *map, struct map_growth growth, const uint8_t *file)
{
    if (holds_lines_back(map))
        growth.after = map->last_growth.after;
    map->last_growth = growth;
    const uint8_t *start = file + map->size_read;
    const uint8_t *end = memrchr(start, '\n', (size_t)growth.size - map->size_read);
    struct bytes text = {start, end ? (size_t)(end + 1 - start) : 0};
    map->size_read += text.size;
    struct jit_range range;
    struct bytes name;
    while (map->lines.count < JIT_RANGES_MAX && jit_map_take_line(&text, &range, &name)) {
        struct line line = {map->unsettled, growth.after, growth.by};
        line.code.name = arena_copy(&map->arena, name.data, name.size);
        line.code.address = range.start;
        line.code.size = range.size;
        array_push(&map->lines, arena_copy(&map->arena, &line, sizeof line));
        array_push(&map->ranges, range);
    }
}

static void index_lines(struct timed_map *map)
{
    uint32_t count = (uint32_t)map->ranges.count;
    if (!count)
        return;
    if (count - map->old_count > count / RECENT_SHARE) {
        jit_ranges_free(&map->old);
        map->old = jit_ranges_index(map->ranges.items, count);
        map->old_count = count;
    }
    map->old.ranges = map->ranges.items;
    jit_ranges_free(&map->recent);
    map->recent = jit_ranges_index(map->ranges.items + map->old_count, count - map->old_count);
}

static void read_on(struct timed_map *map)
{
    map->read_at = host_time();
    map->path = map->path ?: jit_find_own_map(map->places);
    int number = map->path ? map_watch_look(map->watch, map->path) : -1;
    struct map_growth growth;
    struct file_contents file = {0};
    for (; !map->is_rewritten && map_watch_growth(map->watch, number, map->growths_read, &growth);
         map->growths_read++) {
        if (growth.size > file.bytes.size) {
            file_contents_free(&file);
            file_contents_load(map->path, &file);
        }
        map->is_rewritten = growth.size < map->last_growth.size || growth.size > file.bytes.size;
        if (!map->is_rewritten && growth.size)
            add_growth(map, growth, file.bytes.data);
    }
    if (file.bytes.size)
        index_lines(map);
    file_contents_free(&file);
}

/* Steps `index` back to the last line before it that covers the address. */
static const struct line *line_before(const struct timed_map *map, uint64_t address,
                                      uint32_t *index)
{
    uint32_t found;
    if (*index > map->old_count &&
        jit_ranges_find(&map->recent, address, *index - map->old_count, &found))
        *index = map->old_count + found;
    else if (!jit_ranges_find(&map->old, address, *index, index))
        return NULL;
    return map->lines.items[*index];
}

/* The times of the lines never fall. */
static uint32_t count_begun_by(const struct timed_map *map, int64_t time)
{
    uint32_t low = 0;
    for (uint32_t high = (uint32_t)map->lines.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (map->lines.items[middle]->after <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct jit_code *find_line(const struct timed_map *map, uint64_t address, int64_t time)
{
    uint32_t index = count_begun_by(map, time);
    const struct line *newest = line_before(map, address, &index);
    for (const struct line *line = newest; line && line->by > time;) {
        line = line_before(map, address, &index);
        if (line && strcmp(line->code.name, newest->code.name) != 0)
            return &map->unsettled;
    }
    return newest ? &newest->code : NULL;
}

const struct jit_code *timed_map_at(struct timed_map *map, uint64_t address, int64_t time)
{
    pthread_mutex_lock(&map->lock);
    if (time > map->read_at)
        read_on(map);
    bool is_behind = map->is_rewritten || (holds_lines_back(map) && time > map->last_growth.after);
    const struct jit_code *code = is_behind ? NULL : find_line(map, address, time);
    pthread_mutex_unlock(&map->lock);
    return code;
}
