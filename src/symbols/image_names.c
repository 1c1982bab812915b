#include "symbols/image_names.h"

#include "base/once.h"
#include "image/debug_files.h"
#include "symbols/dwarf/reader.h"
#include "symbols/label.h"
#include "unwind/plt.h"

enum {
    /* For each stored byte. These only decide what starts first. */
    DECOMPRESSION_NANOSECONDS = 5,
    SYMBOL_INDEX_NANOSECONDS = 3,
};

/* What one thread needs for itself. It goes back to the pool afterwards, with all it has learnt. */
struct workspace {
    struct plt *plt;
    struct dwarf_reader *dwarf; /* NULL until it is needed */
    /* The last symbol found, which holds for the addresses in [valid_from, valid_until). */
    const struct source_frame *function;
    uint64_t function_start, valid_from, valid_until;
    struct table label_sizes; /* by address */
};

struct image_names {
    struct image *image;
    struct naming_options options;
    struct name_cache cache;

    struct once planned, language_known, dwarf_opened;
    enum symbol_kind symbol_kind;
    struct debug_info *debug_info;

    pthread_mutex_t pool_lock;
    ARRAY(struct workspace) pool;
};

struct image_names *image_names_create(struct image *image, struct naming_options options)
{
    struct image_names *names = allocate(1, sizeof *names);
    names->image = image;
    names->options = options;
    name_cache_init(&names->cache);
    pthread_mutex_init(&names->pool_lock, NULL);
    return names;
}

void image_names_destroy(struct image_names *names)
{
    if (!names)
        return;
    ARRAY_FOREACH(workspace, &names->pool) {
        plt_destroy(workspace->plt);
        table_free(&workspace->label_sizes);
        dwarf_reader_destroy(workspace->dwarf);
    }
    array_free(&names->pool);
    debug_info_close(names->debug_info);
    name_cache_free(&names->cache);
    pthread_mutex_destroy(&names->pool_lock);
    free(names);
}

static bool wants_dwarf(const struct image_names *names)
{
    return names->options.inlines || names->options.lines;
}

static enum section_set needed_sections(const struct image_names *names)
{
    return names->options.lines ? SECTIONS_WITH_LINES : SECTIONS_WITHOUT_LINES;
}

static void plan_decompression(struct preparations *steps, const struct elf_file *file,
                               enum section_set set)
{
    for (unsigned i = 0; file && i < DEBUG_SECTION_COUNT; i++) {
        struct elf_section *section = debug_section_in(file, set, i);
        if (section && elf_section_is_compressed(section))
            array_push(steps, (struct preparation){
                                  .file = file,
                                  .section = section,
                                  .cost = section->stored.size * DECOMPRESSION_NANOSECONDS,
                              });
    }
}

static uint64_t symbol_table_size(const struct elf_file *file)
{
    uint64_t size = 0;
    ARRAY_FOREACH(section, &file->sections)
        if (section->type == SHT_SYMTAB || section->type == SHT_DYNSYM)
            size = MAX(size, section->stored.size);
    return size;
}

void image_names_plan(struct image_names *names, struct preparations *steps)
{
    if (!once_begin(&names->planned))
        return;
    const struct elf_file *binary = image_binary(names->image);
    if (binary)
        array_push(steps, (struct preparation){
                              .image = names->image,
                              .cost = symbol_table_size(binary) * SYMBOL_INDEX_NANOSECONDS,
                          });
    if (wants_dwarf(names)) {
        plan_decompression(steps, image_dwarf_file(names->image), needed_sections(names));
        plan_decompression(steps, image_alt_file(names->image), SECTIONS_WITHOUT_LINES);
    }
    once_end(&names->planned);
}

void preparation_run(const struct preparation *step)
{
    struct code_symbol ignored;
    if (step->section)
        elf_section_bytes(step->file, step->section);
    else
        image_symbol_at(step->image, image_header(step->image)->entry, &ignored);
}

static struct workspace take_workspace(struct image_names *names)
{
    pthread_mutex_lock(&names->pool_lock);
    struct workspace workspace =
        names->pool.count ? names->pool.items[--names->pool.count] : (struct workspace){0};
    pthread_mutex_unlock(&names->pool_lock);
    if (!workspace.plt)
        workspace.plt = plt_create(names->image);
    return workspace;
}

static void return_workspace(struct image_names *names, struct workspace workspace)
{
    pthread_mutex_lock(&names->pool_lock);
    array_push(&names->pool, workspace);
    pthread_mutex_unlock(&names->pool_lock);
}

static enum symbol_kind symbol_kind_of(struct image_names *names)
{
    if (once_begin(&names->language_known)) {
        bool is_go = elf_file_find_section(image_binary(names->image), ".go.buildinfo");
        names->symbol_kind = is_go ? SYMBOL_OF_GO_PROGRAM : SYMBOL_NATIVE;
        once_end(&names->language_known);
    }
    return names->symbol_kind;
}

static bool label_reaches(struct image_names *names, struct workspace *workspace,
                          const struct code_symbol *label, uint64_t address)
{
    struct table_slot *size = table_find_or_add(&workspace->label_sizes, label->address);
    if (!size->number)
        size->number = label_size(names->image, label);
    return address - label->address < size->number;
}

static struct address_names name_from_symbol(struct image_names *names, struct workspace *workspace,
                                             uint64_t address)
{
    if (address < workspace->valid_from || address >= workspace->valid_until) {
        struct code_symbol symbol;
        if (!image_symbol_at(names->image, address, &symbol) ||
            (!symbol.has_size && !label_reaches(names, workspace, &symbol, address)))
            return (struct address_names){0};
        workspace->function = name_cache_frame(&names->cache, symbol.name, symbol_kind_of(names));
        workspace->function_start = symbol.address;
        workspace->valid_from = address;
        workspace->valid_until = symbol.valid_until;
    }
    return (struct address_names){workspace->function, 1,
                                  .function_offset = address - workspace->function_start};
}

static void add_from_dwarf(struct image_names *names, struct workspace *workspace, uint64_t address,
                           struct address_names *result)
{
    if (once_begin(&names->dwarf_opened)) {
        names->debug_info = debug_info_open(names->image, needed_sections(names));
        once_end(&names->dwarf_opened);
    }
    if (!names->debug_info)
        return;
    if (!workspace->dwarf)
        workspace->dwarf = dwarf_reader_create(names->debug_info, &names->cache, names->options);
    dwarf_reader_describe(workspace->dwarf, address, result);
}

/* DWARF may know a function that has no symbol, but is not worth opening for a linker's stub. */
static bool may_be_compiled_code(struct image_names *names, uint64_t address)
{
    const struct elf_section *section =
        elf_file_code_section_at(image_binary(names->image), address);
    return section && !strstr(section->name, "plt");
}

static struct address_names name_address(struct image_names *names, struct workspace *workspace,
                                         uint64_t address)
{
    uint64_t start;
    const char *target = plt_target_at(workspace->plt, address, &start);
    if (target)
        return name_cache_function(&names->cache, target, SYMBOL_PLT_TARGET, address - start);

    struct address_names result = name_from_symbol(names, workspace, address);
    if (result.count ? wants_dwarf(names) : may_be_compiled_code(names, address))
        add_from_dwarf(names, workspace, address, &result);
    return result;
}

void image_names_resolve(struct image_names *names, struct name_request *const *requests,
                         size_t count)
{
    if (image_was_overwritten(names->image))
        return;
    struct workspace workspace = take_workspace(names);
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        if (image_address_of_offset(names->image, requests[i]->offset, &address))
            requests[i]->names = name_address(names, &workspace, address);
    }
    return_workspace(names, workspace);
}
