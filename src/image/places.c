#include "image/places.h"

#include "image/perf_cache.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct debug_folder {
    const char *root, *path; /* to be joined */
};

/* Yields each debug folder in turn, with `index` starting at 0. */
static bool next_debug_folder(const struct search *search, size_t *index,
                              struct debug_folder *folder)
{
    const struct image *image = search->image;
    size_t given = image->options->debug_dir_count;
    const char *roots[] = {image->options->symfs, image->container_root, ""};
    while (!search->found && *index < given + COUNT_OF(roots)) {
        size_t i = (*index)++;
        *folder = i < given ? (struct debug_folder){"", image->options->debug_dirs[i]}
                            : (struct debug_folder){roots[i - given], SYSTEM_DEBUG_FOLDER};
        if (folder->root)
            return true;
    }
    return false;
}

void try_perf_cache(struct search *search, const struct build_id *id, const char *member)
{
    if (search->found || !id->size)
        return;
    char *path = perf_cache_member(search->image->options, id, member);
    search_try(search, "%s", path);
    free(path);
}

void try_by_build_id(struct search *search, struct bytes id, const char *suffix)
{
    if (!id.size)
        return;
    struct text digits = {0};
    for (size_t i = 0; i < id.size; i++)
        text_append_number(&digits, id.data[i], 16, 2, '0');
    const char *hex = text_string(&digits);
    struct debug_folder folder;
    for (size_t i = 0; next_debug_folder(search, &i, &folder);)
        search_try(search, "%s%s/.build-id/%.2s/%s%s", folder.root, folder.path, hex, hex + 2,
                   suffix);
    array_free(&digits);
}

void try_in_debug_folders(struct search *search, const char *path)
{
    struct debug_folder folder;
    for (size_t i = 0; next_debug_folder(search, &i, &folder);) {
        if (path[0] == '/')
            search_try(search, "%s%s%s", folder.root, folder.path, path);
        /* Packages from before /lib was merged into /usr/lib use the old path. */
        if (starts_with(path, "/usr/lib"))
            search_try(search, "%s%s%s", folder.root, folder.path, path + strlen("/usr"));
        if (i <= search->image->options->debug_dir_count)
            search_try(search, "%s/%s", folder.path, last_path_part(path));
    }
}

void try_recorded_path(struct search *search, const char *path)
{
    const struct image *image = search->image;
    const char *separator = path[0] == '/' ? "" : "/";
    if (image->options->symfs)
        search_try(search, "%s%s%s", image->options->symfs, separator, path);
    else
        search_try(search, "%s", path);
    if (image->container_root)
        search_try(search, "%s%s%s", image->container_root, separator, path);
}
