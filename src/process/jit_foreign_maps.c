#include "process/jit_foreign_maps.h"

#include "base/interner.h"
#include "base/numbers.h"
#include "base/sorted.h"
#include "base/text.h"
#include "image/host.h"
#include "process/jit_map.h"

#include <dirent.h>
#include <pthread.h>

/* These bound the cost, however many maps others have left. */
enum {
    MOST_MAPS_TRIED = 256,
    BYTES_TRIED = 1 << 20,
};

/* A folder or a map, as it was last seen. */
struct seen_file {
    int64_t listed_at;    /* a date; 0 if never */
    ARRAY(uint32_t) maps; /* in the folder, by the ids of their paths */

    struct file_status status;
    bool is_read;
    ARRAY(uint64_t) starts; /* of the map's functions, in order */
};

struct foreign_maps {
    pthread_mutex_t lock;
    struct interner paths;
    ARRAY(struct seen_file *) files; /* by path */
};

struct map_search {
    struct foreign_maps *maps;
    bool is_live;
    const struct jit_range *regions;
    size_t region_count;
    struct text found;
};

struct foreign_maps *foreign_maps_create(void)
{
    struct foreign_maps *maps = allocate(1, sizeof *maps);
    pthread_mutex_init(&maps->lock, NULL);
    return maps;
}

void foreign_maps_destroy(struct foreign_maps *maps)
{
    ARRAY_FOREACH(file, &maps->files) {
        array_free(&(*file)->maps);
        array_free(&(*file)->starts);
        free(*file);
    }
    array_free(&maps->files);
    interner_free(&maps->paths);
    pthread_mutex_destroy(&maps->lock);
    free(maps);
}

static uint32_t id_of(struct foreign_maps *maps, const char *folder, const char *name)
{
    char *path = format_string("%s%s", folder, name);
    uint32_t id = intern_string(&maps->paths, path);
    if (id == maps->files.count)
        array_push(&maps->files, allocate(1, sizeof(struct seen_file)));
    free(path);
    return id;
}

static int is_map(const struct dirent *entry)
{
    return jit_is_map_name(entry->d_name);
}

static bool may_have_changed(const char *path, int64_t since)
{
    struct file_status status;
    file_status_of(path, &status);
    return status.modified_at >= since - LONGEST_TICK;
}

static const struct seen_file *list_folder(const struct map_search *search, uint32_t id)
{
    struct seen_file *folder = search->maps->files.items[id];
    const char *path = interned(&search->maps->paths, id);
    if (folder->listed_at && !(search->is_live && may_have_changed(path, folder->listed_at)))
        return folder;
    folder->listed_at = host_date();
    folder->maps.count = 0;
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_map, versionsort);
    for (int i = 0; i < count; i++) {
        array_push(&folder->maps, id_of(search->maps, path, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return folder;
}

static struct seen_file *look_at_map(const struct map_search *search, uint32_t id)
{
    struct seen_file *map = search->maps->files.items[id];
    struct file_status status;
    if ((search->is_live || !map->status.size) &&
        file_status_of(interned(&search->maps->paths, id), &status) == 0) {
        map->is_read &= status.size == map->status.size;
        map->status = status;
    }
    return map;
}

static void read_starts(struct seen_file *map, const char *path)
{
    struct file_contents contents;
    map->is_read = true;
    map->starts.count = 0;
    if (!jit_load_if_longer(path, 0, &contents))
        return;
    struct bytes text = {contents.bytes.data, MIN(contents.bytes.size, BYTES_TRIED)};
    struct jit_range range;
    for (struct bytes name; jit_map_take_line(&text, &range, &name);)
        array_push(&map->starts, range.start);
    array_sort(&map->starts, compare_keys);
    file_contents_free(&contents);
}

static bool describes_regions(const struct map_search *search, const struct seen_file *map)
{
    for (size_t i = 0; i < search->region_count; i++) {
        struct jit_range region = search->regions[i];
        size_t count = array_count_up_to(&map->starts, region.start + region.size - 1);
        if (count && map->starts.items[count - 1] >= region.start)
            return true;
    }
    return false;
}

/* Does nothing once a folder has given maps. */
static void search_folder(struct map_search *search, const char *root, const char *name,
                          int64_t earliest_write)
{
    if (!root || search->found.count)
        return;
    size_t tried = 0;
    const struct seen_file *folder = list_folder(search, id_of(search->maps, root, name));
    ARRAY_FOREACH(id, &folder->maps) {
        struct seen_file *map = look_at_map(search, *id);
        if (!map->status.size || (earliest_write && map->status.modified_at < earliest_write))
            continue;
        if (tried++ == MOST_MAPS_TRIED)
            return;
        const char *path = interned(&search->maps->paths, *id);
        if (!map->is_read)
            read_starts(map, path);
        struct file_contents contents;
        if (describes_regions(search, map) && jit_load_if_longer(path, 0, &contents)) {
            text_append(&search->found, contents.bytes.data, contents.bytes.size);
            text_append_string(&search->found, "\n");
            file_contents_free(&contents);
        }
    }
}

bool foreign_maps_load(struct foreign_maps *maps, const struct jit_places *places,
                       const struct jit_range *regions, size_t count,
                       struct file_contents *contents)
{
    if (!count)
        return false;
    struct map_search search = {maps, places->is_live, regions, .region_count = count};
    pthread_mutex_lock(&maps->lock);
    search_folder(&search, places->search->symfs, "/tmp/", 0);
    search_folder(&search, places->search->symfs, "/", 0);
    search_folder(&search, places->earliest_write ? "" : NULL, "/tmp/", places->earliest_write);
    pthread_mutex_unlock(&maps->lock);
    *contents =
        (struct file_contents){.bytes = {(uint8_t *)search.found.items, search.found.count}};
    return search.found.count != 0;
}
