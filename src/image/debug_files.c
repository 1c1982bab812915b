#include "image/debug_files.h"

#include "base/cursor.h"
#include "elf/compression.h"
#include "image/debuginfod.h"
#include "image/find_binary.h"
#include "image/places.h"

#include <libdeflate.h>

/* The binary's .gnu_debuglink. */
struct debug_link {
    const char *name; /* NULL if there is none */
    uint32_t checksum;
};

static struct debug_link read_debug_link(const struct elf_file *binary)
{
    struct region section = elf_file_section(binary, ".gnu_debuglink");
    struct cursor cursor = cursor_over(section.data, section.size, binary->swapped);
    const char *name = cursor_string(&cursor);
    cursor_take(&cursor, -(strlen(name) + 1) % 4);
    uint32_t checksum = cursor_u32(&cursor);
    return (struct debug_link){cursor.failed || !name[0] ? NULL : name, checksum};
}

static const char *sign_of_other_build(const struct elf_file *binary, const struct elf_file *file)
{
    if (file == binary)
        return NULL;
    if (binary->build_id.size && file->build_id.size)
        return build_id_matches(&binary->build_id, &file->build_id) ? NULL : OTHER_BUILD_ID;
    struct debug_link link = read_debug_link(binary);
    if (!link.name)
        return "neither a build id nor a debug link ties it to the binary";
    struct bytes all = file->contents.bytes;
    uint32_t checksum = libdeflate_crc32(0, all.data, all.size);
    file_contents_evict(&file->contents, all);
    return checksum == link.checksum ? NULL : "another build (the debug link's checksum differs)";
}

static const char *judge_debug_file(struct search *search, struct elf_file *file)
{
    const struct elf_file *binary = search->image->binary.file;
    if (search->role == ROLE_DWARF && !elf_file_find_section(file, ".debug_info"))
        return "has no DWARF";
    if (search->role == ROLE_SYMBOLS && !elf_file_find_section(file, ".symtab"))
        return "has no symbol table";
    if (search->role == ROLE_SYMBOLS && file == binary)
        return "its symbol table leaves code unnamed";
    return sign_of_other_build(binary, file);
}

/* Every debug file is checked, so the host's may be tried even under --symfs. */
static void try_path_or_host(struct search *search, const char *path)
{
    try_recorded_path(search, path);
    if (search->image->options->symfs)
        search_try(search, "%s", path);
}

/* `name` in the binary's folder, in that folder's .debug, and in the debug folders. */
static void try_near_binary(struct search *search, const char *name)
{
    const char *binary = search->image->file_path;
    if (search->found || binary[0] != '/')
        return;
    char *beside = format_string("%.*s%s", folder_length(binary), binary, name);
    char *hidden = format_string("%.*s.debug/%s", folder_length(binary), binary, name);
    try_path_or_host(search, beside);
    try_path_or_host(search, hidden);
    try_in_debug_folders(search, beside);
    free(hidden);
    free(beside);
}

static void try_with_suffix(struct search *search, const char *suffix)
{
    char *name = format_string("%s%s", last_path_part(search->image->file_path), suffix);
    try_near_binary(search, name);
    free(name);
}

static struct elf_file *find_debug_file(struct image *image, enum role role)
{
    const struct elf_file *binary = image->binary.file;
    struct search search = {.image = image, .role = role, .judge = judge_debug_file};
    try_by_build_id(&search, binary->whole_build_id, ".debug");
    try_perf_cache(&search, &binary->build_id, "debug");
    struct debug_link link = read_debug_link(binary);
    if (link.name)
        try_near_binary(&search, link.name);
    try_with_suffix(&search, ".debug");
    /* The binary may have been stripped after perf cached it, or the other way round. */
    try_copies_of_binary(&search, &binary->build_id);
    try_debuginfod(&search, binary->whole_build_id, DEBUGINFOD_DEBUG_FILE);
    return search_finish(&search);
}

struct elf_file *image_find_symbol_file(struct image *image)
{
    return find_debug_file(image, ROLE_SYMBOLS);
}

struct elf_file *image_dwarf_file(struct image *image)
{
    struct elf_file *binary = image_binary(image);
    if (!binary || elf_file_find_section(binary, ".debug_info"))
        return binary;
    if (once_begin(&image->dwarf.once)) {
        image->dwarf.file = find_debug_file(image, ROLE_DWARF);
        once_end(&image->dwarf.once);
    }
    return image->dwarf.file;
}

struct elf_file *image_mini_debug_info(struct image *image)
{
    struct lazy_file *mini = &image->mini_debug_info;
    if (once_begin(&mini->once)) {
        const struct elf_file *binary = image->binary.file;
        struct region packed = elf_file_section(binary, ".gnu_debugdata");
        const char *problem;
        mini->file = elf_file_mapped_at(decompress_file((struct bytes){packed.data, packed.size}),
                                        0, binary->path, &problem);
        once_end(&mini->once);
    }
    return mini->file;
}

/* What a DWARF file says of the file that holds the part that it shares with others. */
struct alt_link {
    const char *path;
    struct bytes id; /* empty if there is no link */
};

/* DWARF 5's .debug_sup. The shared file has one too, with the same checksum and no path. */
static struct alt_link read_supplementary_link(const struct elf_file *file, bool of_shared_file)
{
    struct region section = elf_file_section(file, ".debug_sup");
    struct cursor cursor = cursor_over(section.data, section.size, file->swapped);
    cursor_take(&cursor, 2); /* version */
    bool is_shared_file = cursor_u8(&cursor);
    const char *path = cursor_string(&cursor);
    struct cursor checksum = cursor_split(&cursor, cursor_uleb(&cursor));
    if (cursor.failed || is_shared_file != of_shared_file)
        return (struct alt_link){0};
    return (struct alt_link){path, {checksum.next, checksum.left}};
}

static struct alt_link read_alt_link(const struct elf_file *dwarf)
{
    struct region section = elf_file_section(dwarf, ".gnu_debugaltlink");
    struct cursor cursor = cursor_over(section.data, section.size, false);
    const char *path = cursor_string(&cursor);
    return cursor.left ? (struct alt_link){path, {cursor.next, cursor.left}}
                       : read_supplementary_link(dwarf, false);
}

static const char *judge_alt_file(struct search *search, struct elf_file *file)
{
    struct bytes checksum = read_supplementary_link(file, true).id;
    if (!checksum.size)
        return build_id_matches(search->context, &file->build_id) ? NULL : OTHER_BUILD_ID;
    struct build_id id = build_id_from(checksum.data, checksum.size);
    return build_id_matches(search->context, &id) ? NULL : "another build (its checksum differs)";
}

/* Debug files are reached through links, and a relative path counts from the real file. */
static void try_beside(struct search *search, const struct elf_file *file, const char *name)
{
    if (search->found)
        return;
    search_try(search, "%.*s%s", folder_length(file->path), file->path, name);
    char *real = realpath(file->path, NULL);
    if (real && strcmp(real, file->path) != 0)
        search_try(search, "%.*s%s", folder_length(real), real, name);
    free(real);
}

static struct elf_file *find_alt_file(struct image *image, const struct elf_file *dwarf)
{
    struct alt_link link = read_alt_link(dwarf);
    if (!link.id.size)
        return NULL;
    const char *path = link.path;
    struct build_id id = build_id_from(link.id.data, link.id.size);

    struct search search = {
        .image = image, .role = ROLE_ALT, .judge = judge_alt_file, .context = &id};
    if (path[0] == '/') {
        try_path_or_host(&search, path);
    } else {
        try_beside(&search, dwarf, path);
        try_near_binary(&search, path);
    }
    try_by_build_id(&search, link.id, ".debug");
    const char *shared_part = strstr(path, "/.dwz/");
    try_in_debug_folders(&search, shared_part ? shared_part : path);
    try_beside(&search, dwarf, last_path_part(path));
    try_debuginfod(&search, link.id, DEBUGINFOD_DEBUG_FILE);
    return search_finish(&search);
}

struct elf_file *image_alt_file(struct image *image)
{
    const struct elf_file *dwarf = image_dwarf_file(image);
    if (dwarf && once_begin(&image->alt.once)) {
        image->alt.file = find_alt_file(image, dwarf);
        once_end(&image->alt.once);
    }
    return image->alt.file;
}

static const char *judge_split_file(struct search *search, struct elf_file *file)
{
    const struct split_file_check *check = search->context;
    return check->accepts(file, check->context) ? NULL : "another build (its units differ)";
}

struct elf_file *image_find_dwo(struct image *image, const char *name, const char *directory,
                                struct split_file_check check)
{
    const struct elf_file *dwarf = image_dwarf_file(image);
    if (!dwarf)
        return NULL;
    struct search search = {
        .image = image, .role = ROLE_DWO, .judge = judge_split_file, .context = &check};
    char *path =
        name[0] == '/' || !directory ? copy_string(name) : format_string("%s/%s", directory, name);
    try_path_or_host(&search, path);
    /* The build folder may have moved along with the binary. */
    if (name[0] != '/')
        try_near_binary(&search, name);
    try_near_binary(&search, last_path_part(name));
    try_beside(&search, dwarf, last_path_part(name));
    try_in_debug_folders(&search, path);
    free(path);
    return search_finish(&search);
}

struct elf_file *image_find_dwp(struct image *image, struct split_file_check check)
{
    const struct elf_file *dwarf = image_dwarf_file(image);
    if (!dwarf)
        return NULL;
    struct search search = {
        .image = image, .role = ROLE_DWP, .judge = judge_split_file, .context = &check};
    try_with_suffix(&search, ".dwp");
    search_try(&search, "%s.dwp", dwarf->path);
    try_by_build_id(&search, dwarf->whole_build_id, ".dwp");
    return search_finish(&search);
}
