#include "symbols/dwarf/split.h"

#include "base/text.h"
#include "image/debug_files.h"

/* The columns of a package's index. The GNU format before DWARF 5 has no range lists. */
enum {
    COLUMN_INFO = 1,
    COLUMN_ABBREV = 3,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_RNGLISTS = 8,
};

struct split_search {
    struct unit *skeleton;
    struct unit *found;
};

void split_files_init(struct split_files *files, struct image *image)
{
    *files = (struct split_files){.image = image, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void split_files_free(struct split_files *files)
{
    table_free(&files->by_id);
    array_free(&files->packages);
    pthread_mutex_destroy(&files->lock);
}

static struct bytes part_of(struct bytes whole, uint64_t offset, uint64_t size)
{
    if (offset >= whole.size)
        return (struct bytes){0};
    return (struct bytes){whole.data + offset, (size_t)MIN(size, whole.size - offset)};
}

/* Addresses, and ranges before DWARF 5, stay in the linked file, from where the skeleton says. */
static struct debug_sections split_sections(const struct elf_file *file, struct unit *skeleton)
{
    struct debug_sections sections = debug_sections_of(file, SECTIONS_OF_SPLIT_FILE);
    const struct bytes *linked = skeleton->sections.bytes;
    unsigned address_base = skeleton->version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base;
    sections.bytes[DEBUG_ADDR] =
        part_of(linked[DEBUG_ADDR], die_number(&skeleton->root, address_base), UINT64_MAX);
    sections.bytes[DEBUG_RANGES] = part_of(
        linked[DEBUG_RANGES], die_number(&skeleton->root, DW_AT_GNU_ranges_base), UINT64_MAX);
    return sections;
}

static bool search_units(struct split_search *search, const struct debug_sections *sections)
{
    struct unit *unit;
    for (uint64_t offset = 0; (unit = unit_open(sections, offset));) {
        if (unit->split_id == search->skeleton->split_id &&
            dwarf_tag(&unit->root) == DW_TAG_compile_unit) {
            search->found = unit;
            return true;
        }
        offset += unit->sections.bytes[DEBUG_INFO].size;
        unit_close(unit);
    }
    return false;
}

static bool search_dwo(struct elf_file *file, void *context)
{
    struct split_search *search = context;
    struct debug_sections sections = split_sections(file, search->skeleton);
    /* GCC gives each type unit a section of its own, and they all have this name. */
    ARRAY_FOREACH(section, &file->sections) {
        if (!ends_with(section->name, "debug_info.dwo"))
            continue;
        sections.bytes[DEBUG_INFO] = elf_section_bytes(file, section);
        if (search_units(search, &sections))
            return true;
    }
    return false;
}

static uint64_t table_item(struct cursor table, uint64_t index, size_t item_size)
{
    cursor_take(&table, index * item_size);
    return cursor_unsigned(&table, item_size);
}

/* The row of `id` in a package's hash table, counting from 1; 0 if it is absent. */
static uint64_t find_row(struct cursor *index, uint64_t slot_count, uint64_t id)
{
    struct cursor ids = cursor_split(index, 8 * slot_count);
    struct cursor rows = cursor_split(index, 4 * slot_count);
    for (uint64_t probe = 0; probe < slot_count && !index->failed; probe++) {
        uint64_t slot = (id + probe * (id >> 32 | 1)) & (slot_count - 1);
        uint64_t row = table_item(rows, slot, 4);
        if (!row || table_item(ids, slot, 8) == id)
            return row;
    }
    return 0;
}

static enum debug_section section_of_column(uint64_t column)
{
    switch (column) {
    case COLUMN_INFO:
        return DEBUG_INFO;
    case COLUMN_ABBREV:
        return DEBUG_ABBREV;
    case COLUMN_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case COLUMN_RNGLISTS:
        return DEBUG_RNGLISTS;
    default:
        return DEBUG_SECTION_COUNT;
    }
}

static bool search_package(struct elf_file *file, void *context)
{
    struct split_search *search = context;
    struct region region = elf_file_section(file, ".debug_cu_index");
    struct cursor index = cursor_over(region.data, region.size, file->swapped);
    cursor_u32(&index); /* the version */
    uint64_t column_count = cursor_u32(&index);
    uint64_t row_count = cursor_u32(&index);
    uint64_t slot_count = cursor_u32(&index);
    uint64_t row = find_row(&index, slot_count, search->skeleton->split_id);
    struct cursor columns = cursor_split(&index, 4 * column_count);
    struct cursor offsets = cursor_split(&index, 4 * column_count * row_count);
    struct cursor sizes = cursor_split(&index, 4 * column_count * row_count);
    if (!row || index.failed)
        return false;

    struct debug_sections sections = split_sections(file, search->skeleton);
    for (uint64_t cell = (row - 1) * column_count; columns.left; cell++) {
        enum debug_section section = section_of_column(cursor_u32(&columns));
        if (section != DEBUG_SECTION_COUNT)
            sections.bytes[section] = part_of(sections.bytes[section], table_item(offsets, cell, 4),
                                              table_item(sizes, cell, 4));
    }
    return search_units(search, &sections);
}

static void search_files(struct split_files *files, struct split_search *search, const char *name)
{
    struct unit *skeleton = search->skeleton;
    ARRAY_FOREACH(package, &files->packages)
        if (search_package(*package, search))
            return;
    struct elf_file *file = table_get(&files->by_id, skeleton->split_id);
    if (file && search_dwo(file, search))
        return;

    const char *directory = unit_string(skeleton, &skeleton->root, DW_AT_comp_dir);
    file = image_find_dwo(files->image, name, directory,
                          (struct split_file_check){search_dwo, search});
    if (file) {
        table_find_or_add(&files->by_id, skeleton->split_id)->pointer = file;
        return;
    }
    file = image_find_dwp(files->image, (struct split_file_check){search_package, search});
    if (file)
        array_push(&files->packages, file);
}

struct unit *split_unit_open(struct split_files *files, struct unit *skeleton)
{
    const char *name = unit_string(skeleton, &skeleton->root,
                                   skeleton->version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name);
    if (!name)
        return NULL;
    struct split_search search = {.skeleton = skeleton};
    pthread_mutex_lock(&files->lock);
    search_files(files, &search, name);
    pthread_mutex_unlock(&files->lock);
    if (!search.found)
        return NULL;

    Dwarf_Attribute low_pc;
    Dwarf_Addr base;
    if (dwarf_formaddr(dwarf_attr(&skeleton->root, DW_AT_low_pc, &low_pc), &base) == 0)
        search.found->base_address = base;
    search.found->is_split = true;
    return search.found;
}
