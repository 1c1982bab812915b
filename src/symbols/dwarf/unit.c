#include "symbols/dwarf/unit.h"

/* Reads the header of the unit after `previous`, or of the first. */
static bool read_header(struct unit *unit, Dwarf_CU *previous)
{
    Dwarf_CU *handle;
    return dwarf_get_units(unit->view.dwarf, previous, &handle, NULL, NULL, NULL, NULL) == 0 &&
           dwarf_cu_info(handle, &unit->version, NULL, &unit->root, NULL, &unit->split_id,
                         &unit->address_size, &unit->offset_size) == 0 &&
           unit_cursor_at(unit, unit->root.addr).left;
}

static struct unit *open_first_in(const struct debug_sections *sections, struct bytes units)
{
    struct unit *unit = allocate(1, sizeof *unit);
    unit->sections = *sections;
    unit->sections.bytes[DEBUG_INFO] = units;
    unit->view = libdw_view_open(&unit->sections);
    if (read_header(unit, NULL))
        return unit;
    unit_close(unit);
    return NULL;
}

struct unit *unit_open(const struct debug_sections *sections, uint64_t offset)
{
    struct cursor cursor = debug_section_cursor(sections, DEBUG_INFO, offset);
    const uint8_t *start = cursor.next;
    uint8_t offset_size;
    if (cursor_split_contribution(&cursor, &offset_size).failed)
        return NULL;
    return open_first_in(sections, (struct bytes){start, (size_t)(cursor.next - start)});
}

struct unit *unit_open_series(const struct debug_sections *sections, uint64_t offset)
{
    struct cursor rest = debug_section_cursor(sections, DEBUG_INFO, offset);
    return open_first_in(sections, (struct bytes){rest.next, rest.left});
}

bool unit_step(struct unit *unit)
{
    return read_header(unit, unit->root.cu);
}

void unit_close(struct unit *unit)
{
    if (!unit)
        return;
    libdw_view_close(&unit->view);
    table_free(&unit->children);
    free(unit);
}

Dwarf_Die unit_die_at(struct unit *unit, const void *bytes)
{
    Dwarf_Die die = {.addr = (void *)bytes, .cu = unit->root.cu};
    uint8_t code = *(const uint8_t *)bytes;
    if (code >= COUNT_OF(unit->abbreviations))
        return die;
    die.abbrev = unit->abbreviations[code];
    if (!die.abbrev && dwarf_tag(&die) > 0)
        unit->abbreviations[code] = die.abbrev;
    return die;
}

struct cursor unit_cursor_at(const struct unit *unit, const void *bytes)
{
    uintptr_t start = (uintptr_t)unit->sections.bytes[DEBUG_INFO].data;
    return debug_section_cursor(&unit->sections, DEBUG_INFO, (uintptr_t)bytes - start);
}

const char *unit_string(const struct unit *unit, Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    const char *string = dwarf_formstring(dwarf_attr(die, attribute, &value));
    if (!string)
        return NULL;
    /* libdw checks neither that an in-place string ends nor that an indexed one starts. */
    struct bytes strings = unit->sections.bytes[DEBUG_STR];
    if (value.form == DW_FORM_string) {
        struct cursor cursor = unit_cursor_at(unit, string);
        string = cursor_string(&cursor);
    } else if ((uintptr_t)string == (uintptr_t)strings.data + strings.size) {
        return NULL;
    }
    return *string ? string : NULL;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(die, attribute, &value), &number) == 0 ? number : 0;
}

/*
 * Where a DWARF 5 split unit's range list starts, or 0. Started from there, dwarf_ranges() takes
 * the base address from its caller.
 */
static ptrdiff_t split_range_list(const struct unit *unit, Dwarf_Die *die)
{
    Dwarf_Attribute value;
    Dwarf_Word number;
    if (dwarf_formudata(dwarf_attr(die, DW_AT_ranges, &value), &number) != 0 ||
        number >= unit->sections.bytes[DEBUG_RNGLISTS].size)
        return 0;
    if (value.form != DW_FORM_rnglistx)
        return (ptrdiff_t)number;
    uint64_t header_size = unit->offset_size == 4 ? 12 : 20;
    struct cursor offsets = debug_section_cursor(&unit->sections, DEBUG_RNGLISTS,
                                                 header_size + number * unit->offset_size);
    uint64_t offset = header_size + cursor_unsigned(&offsets, unit->offset_size);
    return offsets.failed ? 0 : (ptrdiff_t)offset;
}

void unit_add_ranges(const struct unit *unit, Dwarf_Die *die, struct range_map *map, uint64_t value)
{
    Dwarf_Addr start;
    Dwarf_Addr end;
    if (!dwarf_hasattr(die, DW_AT_ranges)) {
        if (dwarf_hasattr(die, DW_AT_low_pc) && dwarf_lowpc(die, &start) == 0 &&
            dwarf_highpc(die, &end) == 0)
            range_map_add(map, start, end, value);
        return;
    }
    Dwarf_Addr base = unit->base_address;
    ptrdiff_t next = unit->is_split && unit->version >= 5 ? split_range_list(unit, die) : 0;
    while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0) {
        /* Before DWARF 5 every entry is relative, so a missing base can be added afterwards. */
        uint64_t missing_base = base ? 0 : unit->base_address;
        range_map_add(map, start + missing_base, end + missing_base, value);
    }
}

bool die_walk_next(struct die_walk *walk)
{
    Dwarf_Die next;
    bool enter = walk->enter;
    walk->enter = false;
    if (enter && dwarf_child(&walk->die, &next) == 0) {
        walk->die = unit_die_at(walk->unit, next.addr);
        walk->depth++;
        return true;
    }
    int status = walk->depth ? dwarf_siblingof(&walk->die, &next) : -1;
    if (status == 0) {
        walk->die = unit_die_at(walk->unit, next.addr);
        return true;
    }
    if (status < 0 || !next.addr)
        return false;
    /* libdw points at the null entry that ends the siblings; each further one ends a level. */
    struct cursor rest = unit_cursor_at(walk->unit, next.addr);
    for (; walk->depth && rest.left && *rest.next == 0; walk->depth--)
        cursor_u8(&rest);
    if (!walk->depth || !rest.left)
        return false;
    walk->die = unit_die_at(walk->unit, rest.next);
    return true;
}
