#include "symbols/dwarf/debug_info.h"

#include "base/sorted.h"
#include "image/debug_files.h"

enum {
    EVICTION_STEP = 1024 * 1024,
    UNITS_PER_HANDLE = 256,
};

/* The linker keeps the first copy of duplicated code, so the first unit must rank highest. */
static uint64_t reverse_rank(uint64_t offset_or_rank)
{
    return ~offset_or_rank;
}

static void read_address_set(struct debug_info *info, struct cursor *section)
{
    const uint8_t *start = section->next;
    uint8_t offset_size;
    struct cursor set = cursor_split_contribution(section, &offset_size);
    uint16_t version = cursor_u16(&set);
    uint64_t unit_offset = cursor_unsigned(&set, offset_size);
    size_t address_size = cursor_u8(&set);
    uint8_t segment_size = cursor_u8(&set);
    if (set.failed || version != 2 || (address_size != 4 && address_size != 8) || segment_size)
        return;
    size_t pair_size = 2 * address_size;
    cursor_take(&set, -(size_t)(set.next - start) % pair_size);
    /* A pair of zeroes need not be the end: dropped code leaves those too. */
    while (set.left >= pair_size) {
        uint64_t address = cursor_unsigned(&set, address_size);
        uint64_t size = cursor_unsigned(&set, address_size);
        range_map_add(&info->listed_ranges, address, address + size, reverse_rank(unit_offset));
    }
    table_find_or_add(&info->listed_units, unit_offset)->number = true;
}

static void debug_file_load(struct debug_file *debug, struct elf_file *file, enum section_set set)
{
    debug->file = file;
    if (!file)
        return;
    debug->sections = debug_sections_of(file, set);
    const struct elf_section *info = debug_section_in(file, set, DEBUG_INFO);
    debug->can_evict = info && info->stored.data == debug->sections.bytes[DEBUG_INFO].data;
}

struct debug_info *debug_info_open(struct image *image, enum section_set set)
{
    struct elf_file *file = image_dwarf_file(image);
    if (!file)
        return NULL;
    struct debug_info *info = allocate(1, sizeof *info);
    info->image = image;
    split_files_init(&info->split_files, image);
    debug_file_load(&info->alt, image_alt_file(image), SECTIONS_WITHOUT_LINES);
    debug_file_load(&info->main, file, set);

    /* dwarf_getaranges() would read the header of every unit. */
    struct cursor sets = debug_section_cursor(&info->main.sections, DEBUG_ARANGES, 0);
    while (sets.left)
        read_address_set(info, &sets);
    range_map_seal(&info->listed_ranges);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    array_free(&info->main.unit_offsets);
    array_free(&info->alt.unit_offsets);
    split_files_free(&info->split_files);
    array_free(&info->listed_ranges);
    array_free(&info->other_ranges);
    table_free(&info->listed_units);
    free(info);
}

/* A pass over the starts of a file's units. All zeroes is before the first. */
struct unit_scan {
    uint64_t offset, next;
    uint64_t evicted;
};

static bool scan_next_unit(struct unit_scan *scan, const struct debug_file *file)
{
    struct bytes info = file->sections.bytes[DEBUG_INFO];
    scan->offset = scan->next;
    /* Reading a few bytes of each unit would otherwise make the whole section resident. */
    if (file->can_evict && scan->offset - scan->evicted >= EVICTION_STEP) {
        struct bytes passed = {info.data + scan->evicted, (size_t)(scan->offset - scan->evicted)};
        file_contents_evict(&file->file->contents, passed);
        scan->evicted = scan->offset;
    }
    struct cursor rest = debug_section_cursor(&file->sections, DEBUG_INFO, scan->offset);
    uint8_t offset_size;
    bool found = cursor_split_contribution(&rest, &offset_size).left;
    scan->next = info.size - rest.left;
    return found;
}

bool debug_file_unit_holding(struct debug_file *file, uint64_t offset, uint64_t *unit_offset)
{
    if (once_begin(&file->units_listed)) {
        for (struct unit_scan scan = {0}; scan_next_unit(&scan, file);)
            array_push(&file->unit_offsets, scan.offset);
        once_end(&file->units_listed);
    }
    size_t count = array_count_up_to(&file->unit_offsets, offset);
    if (count)
        *unit_offset = file->unit_offsets.items[count - 1];
    return count > 0;
}

/* Clang writes no .debug_aranges, and one link can mix its units with GCC's. */
static void read_other_units(struct debug_info *info)
{
    if (!once_begin(&info->others_read))
        return;
    struct unit *unit = NULL;
    size_t count = 0;
    for (struct unit_scan scan = {0}; scan_next_unit(&scan, &info->main); count++) {
        bool is_listed = table_find(&info->listed_units, scan.offset);
        if (is_listed || !unit || count % UNITS_PER_HANDLE == 0 || !unit_step(unit)) {
            unit_close(unit);
            unit = is_listed ? NULL : unit_open_series(&info->main.sections, scan.offset);
        }
        /* A unit that is only a header has its root in the next one. */
        if (unit && (const uint8_t *)unit->root.addr <
                        info->main.sections.bytes[DEBUG_INFO].data + scan.next)
            unit_add_ranges(unit, &unit->root, &info->other_ranges, reverse_rank(scan.offset));
    }
    unit_close(unit);
    range_map_seal(&info->other_ranges);
    once_end(&info->others_read);
}

/* `_start` is in nearly every stack and has no DWARF, which is no reason to visit every unit. */
static bool is_startup_code(struct debug_info *info, uint64_t address)
{
    struct code_symbol symbol;
    return info->listed_units.count && image_symbol_at(info->image, address, &symbol) &&
           strcmp(symbol.name, "_start") == 0;
}

bool debug_info_unit_at(struct debug_info *info, uint64_t address, uint64_t *unit_offset)
{
    const struct mapped_range *range = range_map_find(&info->listed_ranges, address);
    if (!range && !is_startup_code(info, address)) {
        read_other_units(info);
        range = range_map_find(&info->other_ranges, address);
    }
    if (range)
        *unit_offset = reverse_rank(range->value);
    return range != NULL;
}
