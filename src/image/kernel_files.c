#include "image/kernel_files.h"

#include "base/lines.h"
#include "elf/elf_symbol.h"
#include "image/debuginfod.h"
#include "image/places.h"

static const char *judge_kernel_file(struct search *search, struct elf_file *file)
{
    if (!build_id_matches(&search->image->identity.build_id, &file->build_id))
        return OTHER_BUILD_ID;
    return elf_file_find_section(file, ".symtab") ? NULL : "has no symbol table";
}

static struct elf_file *find_kernel_file(struct image *image, char **paths, size_t count)
{
    const struct build_id *id = &image->identity.build_id;
    struct bytes whole_id = {id->bytes, id->size};
    struct search search = {.image = image, .role = ROLE_SYMBOLS, .judge = judge_kernel_file};
    try_by_build_id(&search, whole_id, ".debug");
    try_perf_cache(&search, id, "elf");
    for (size_t i = 0; i < count; i++) {
        if (id->size) {
            try_recorded_path(&search, paths[i]);
            try_in_debug_folders(&search, paths[i]);
        }
        free(paths[i]);
    }
    try_debuginfod(&search, whole_id, DEBUGINFOD_DEBUG_FILE);
    return search_finish(&search);
}

struct elf_file *image_find_vmlinux(struct image *image)
{
    const char *release = image->origin.kernel_release ? image->origin.kernel_release : "";
    char *paths[] = {
        format_string("/boot/vmlinux-%s", release),
        format_string("/lib/modules/%s/vmlinux", release),
        format_string("/lib/modules/%s/build/vmlinux", release),
    };
    return find_kernel_file(image, paths, COUNT_OF(paths));
}

struct elf_file *image_find_kernel_module(struct image *image)
{
    /* The debug file of x.ko.xz is x.ko or x.ko.debug. */
    const char *path = image->file_path;
    const char *extension = strstr(last_path_part(path), ".ko");
    int length = (int)(extension ? (size_t)(extension - path) : strlen(path));
    char *paths[] = {
        copy_string(path),
        format_string("%.*s.ko", length, path),
        format_string("%.*s.ko.debug", length, path),
    };
    return find_kernel_file(image, paths, COUNT_OF(paths));
}

uint64_t vmlinux_address_of(const struct elf_file *file, const char *name)
{
    struct elf_symbols symbols = elf_symbols_in(file, elf_file_find_section(file, ".symtab"));
    /* Global symbols come last. */
    for (uint32_t i = symbols.count; i--;) {
        struct elf_symbol symbol = elf_symbol_get(&symbols, i);
        if (strcmp(elf_string_at(symbols.names, symbol.name), name) == 0)
            return symbol.value;
    }
    return 0;
}

bool vmlinux_is_other_release(const struct elf_file *file, const char *release)
{
    static const char opening[] = "Linux version ";
    uint64_t address = release ? vmlinux_address_of(file, "linux_banner") : 0;
    struct bytes banner = elf_file_bytes_at(file, address);
    if (!address || banner.size < sizeof opening ||
        memcmp(banner.data, opening, sizeof opening - 1) != 0)
        return false;
    bytes_skip(&banner, sizeof opening - 1);
    return !bytes_equal_string(take_word(&banner), release);
}

bool kernel_module_starts_with_text(const struct elf_file *file)
{
    ARRAY_FOREACH(section, &file->sections) {
        if (section->flags & SHF_EXECINSTR && section->size && !starts_with(section->name, ".init"))
            return strcmp(section->name, ".text") == 0;
    }
    return false;
}

struct build_id running_kernel_build_id(const char *module)
{
    char *path = module ? format_string("/sys/module/%s/notes/.note.gnu.build-id", module)
                        : copy_string("/sys/kernel/notes");
    struct file_contents notes;
    file_contents_read(path, &notes);
    struct bytes whole_id = elf_build_id_in_notes(notes.bytes, 4, false);
    struct build_id id = build_id_from(whole_id.data, whole_id.size);
    file_contents_free(&notes);
    free(path);
    return id;
}
