#include "image/find_binary.h"

#include "image/debuginfod.h"
#include "image/evidence.h"
#include "image/find_vdso.h"
#include "image/host.h"
#include "image/perf_cache.h"
#include "image/places.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

struct findings {
    bool met_other_build, met_damage;
    bool needs_recorded_inode; /* in the places that are being tried */
    bool is_original;          /* the file that was judged last */
    char reason[128];
};

/* With --symfs the host's own file is not expected to be the recorded one. */
static bool is_beyond_symfs(const struct image *image, const struct elf_file *file)
{
    return image->options->symfs && strcmp(file->path, image->file_path) == 0;
}

static const char *judge_binary(struct search *search, struct elf_file *file)
{
    struct findings *findings = search->context;
    if (file->cut_short && !elf_file_find_section(file, ".debug_info")) {
        findings->met_damage = true;
        return "cut short";
    }
    struct file_facts facts = gather_facts(search->image, file);
    facts.needs_recorded_inode = findings->needs_recorded_inode;
    findings->is_original = facts.is_original;
    struct verdict verdict = judge_file(&search->image->identity, &facts);
    if (!verdict.objection)
        return file->cut_short || !elf_file_has_code(file) ? "holds no code" : NULL;
    findings->met_other_build |= !is_beyond_symfs(search->image, file);
    if (!verdict.has_other_build_id)
        return verdict.objection;
    (void)snprintf(findings->reason, sizeof findings->reason, "%s (build id %s)", verdict.objection,
                   build_id_format(&file->build_id).hex);
    return findings->reason;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Calls `attempt` with the path of each entry of the folder, in a fixed order. */
static void for_each_entry(struct search *search, const char *folder,
                           void (*attempt)(struct search *search, const char *path))
{
    struct dirent **entries = NULL;
    int count = search->found ? 0 : scandir(folder, &entries, is_visible, alphasort);
    for (int i = 0; i < count; i++) {
        char *path = format_string("%s/%s", folder, entries[i]->d_name);
        attempt(search, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

static void try_link_to_recorded_path(struct search *search, const char *link)
{
    char target[PATH_MAX] = "";
    if (readlink(link, target, sizeof target - 1) > 0 &&
        starts_with(target, search->image->file_path))
        search_try(search, "%s", link);
}

/* A process that still runs keeps even deleted files within reach. */
static void try_live_process(struct search *search)
{
    int32_t pid = search->image->identity.pid;
    if (search->found || pid <= 0)
        return;
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/exe", pid);
    try_link_to_recorded_path(search, path);
    (void)snprintf(path, sizeof path, "/proc/%d/map_files", pid);
    for_each_entry(search, path, try_link_to_recorded_path);
}

static void try_cached_hard_link(struct search *search, const char *entry)
{
    char *path = format_string("%s/elf", entry);
    struct file_status status;
    if (file_status_of(path, &status) == 0 && status.inode == search->image->identity.inode)
        search_try(search, "%s", path);
    free(path);
}

/* Where another recording made perf cache the file, the hard link outlives a rebuild. */
static void try_cached_hard_links(struct search *search)
{
    char *cache = perf_cache_folder(search->image->options);
    char *folder = format_string("%s%s", cache, search->image->file_path);
    for_each_entry(search, folder, try_cached_hard_link);
    free(folder);
    free(cache);
}

void try_copies_of_binary(struct search *search, const struct build_id *id)
{
    const struct image *image = search->image;
    if (is_vdso(image)) {
        try_installed_vdso(search);
        return;
    }
    try_recorded_path(search, image->file_path);
    if (image->file_path != image->identity.path)
        try_recorded_path(search, image->identity.path);
    if (!id->size)
        return;
    try_perf_cache(search, id, "elf");
    if (image->options->symfs) {
        search_try(search, "%s/%s", image->options->symfs, last_path_part(image->file_path));
        search_try(search, "%s", image->file_path);
    }
    try_by_build_id(search, (struct bytes){id->bytes, id->size}, "");
    try_in_debug_folders(search, image->file_path);
}

/* The program or its loader is still at its own path, as that very build or inode. */
static bool is_still_here(struct image *image)
{
    const struct elf_file *file = image ? image_binary(image) : NULL;
    if (!file)
        return false;
    if (image->identity.inode)
        return has_recorded_inode(&image->identity, &file->contents.status);
    return strcmp(file->path, image->file_path) == 0;
}

static struct elf_file *find_binary(struct image *image)
{
    const struct build_id *id = &image->identity.build_id;
    struct findings findings = {0};
    struct search search = {
        .image = image, .role = ROLE_BINARY, .judge = judge_binary, .context = &findings};
    if (is_vdso(image)) {
        try_vdso(&search,
                 !id->size && !image->origin.kernel_release && is_still_here(image->predecessor));
        /* Another kernel's vdso is no rebuilt program: the recorded one is simply not here. */
        findings.met_other_build = false;
    } else {
        image->container_root = container_root(image->options, image->identity.pid);
        try_copies_of_binary(&search, id);
        findings.needs_recorded_inode = true;
        if (image->options->symfs && !id->size)
            search_try(&search, "%s", image->file_path);
        try_live_process(&search);
        if (!id->size && !search.found)
            try_cached_hard_links(&search);
    }
    struct bytes whole_id = {id->bytes, id->size};
    try_by_build_id(&search, whole_id, ".debug"); /* it may be the unstripped binary */
    try_debuginfod(&search, whole_id, DEBUGINFOD_EXECUTABLE);

    if (search.found)
        image->state = IMAGE_USABLE;
    else if (findings.met_other_build)
        image->state = IMAGE_MISMATCH;
    else
        image->state = findings.met_damage || search.met_unreadable ? IMAGE_BROKEN : IMAGE_MISSING;
    struct elf_file *file = search_finish(&search);
    if (file)
        image->header =
            (struct image_header){file->machine, file->entry, file->build_id, file->path,
                                  !id->size && image->identity.inode && !findings.is_original};
    return file;
}

struct elf_file *image_binary(struct image *image)
{
    if (once_begin(&image->binary.once)) {
        image->binary.file = find_binary(image);
        once_end(&image->binary.once);
    }
    return image->binary.file;
}
