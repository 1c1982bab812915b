#include "symbols/dwarf/entry.h"

#include "base/sorted.h"

enum {
    /* Listing a DIE's children may read all that is below it, so each level can cost a pass. */
    DEEPEST_ENTRY = 128,
};

/* The children of one DIE, in order. */
struct child_list {
    size_t count;
    uint64_t offsets[]; /* from the root */
};

void unit_set_free(struct unit_set *set)
{
    TABLE_FOREACH(slot, &set->units)
        unit_close(slot->pointer);
    table_free(&set->units);
    libdw_view_close(&set->alt_strings);
    arena_free(&set->memory);
}

struct unit *unit_set_get(struct unit_set *set, const struct debug_file *file, uint64_t offset)
{
    uint64_t key = (uintptr_t)file->sections.bytes[DEBUG_INFO].data + offset;
    struct unit *unit = table_get(&set->units, key);
    if (unit || !(unit = unit_open(&file->sections, offset)))
        return unit;
    table_add(&set->units, key)->pointer = unit;

    if (file == &set->info->main && set->info->alt.file) {
        if (!set->alt_strings.elf) {
            /* A dwz file may hold only strings, but libdw insists on a .debug_info. */
            struct debug_sections strings = set->info->alt.sections;
            strings.bytes[DEBUG_INFO] = strings.bytes[DEBUG_STR];
            set->alt_strings = libdw_view_open(&strings);
        }
        dwarf_setalt(unit->view.dwarf, set->alt_strings.dwarf);
    }
    return unit;
}

/* Where a reference leads. `file` is NULL if it stays within its unit. */
struct destination {
    const uint8_t *bytes;
    struct debug_file *file;
    uint64_t offset;
};

static struct destination destination_of(struct unit_set *set, struct entry *entry,
                                         unsigned attribute)
{
    Dwarf_Attribute value;
    if (!dwarf_attr(&entry->die, attribute, &value))
        return (struct destination){0};
    const struct unit *unit = entry->unit;
    struct debug_file *file = &set->info->alt;
    size_t size = unit->offset_size;
    Dwarf_Die local;
    switch (value.form) {
    case DW_FORM_ref_addr:
        if (unit->sections.bytes[DEBUG_ABBREV].data != file->sections.bytes[DEBUG_ABBREV].data)
            file = &set->info->main;
        size = unit->version == 2 ? unit->address_size : size;
        break;
    case DW_FORM_GNU_ref_alt:
        break;
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
        size = value.form == DW_FORM_ref_sup4 ? 4 : 8;
        break;
    default:
        return (struct destination){.bytes = dwarf_formref_die(&value, &local) ? local.addr : NULL};
    }
    struct cursor field = unit_cursor_at(unit, value.valp);
    uint64_t offset = cursor_unsigned(&field, size);
    struct bytes info = file->sections.bytes[DEBUG_INFO];
    if (field.failed || offset >= info.size || unit->is_split)
        return (struct destination){0};
    return (struct destination){info.data + offset, file, offset};
}

const void *entry_reference(struct unit_set *set, struct entry *entry, unsigned attribute)
{
    return destination_of(set, entry, attribute).bytes;
}

static bool unit_holds(const struct unit *unit, const uint8_t *bytes)
{
    return unit && bytes && unit_cursor_at(unit, bytes).left &&
           bytes >= (const uint8_t *)unit->root.addr;
}

bool entry_follow(struct unit_set *set, struct entry *entry, unsigned attribute,
                  struct entry *target)
{
    struct destination destination = destination_of(set, entry, attribute);
    struct unit *unit = entry->unit;
    uint64_t unit_offset;
    if (destination.file && !unit_holds(unit, destination.bytes) &&
        debug_file_unit_holding(destination.file, destination.offset, &unit_offset))
        unit = unit_set_get(set, destination.file, unit_offset);
    if (!unit_holds(unit, destination.bytes))
        return false;
    *target = (struct entry){unit_die_at(unit, destination.bytes), unit};
    return true;
}

bool entry_step_to_declaration(struct unit_set *set, struct entry *entry)
{
    unsigned link = dwarf_hasattr(&entry->die, DW_AT_abstract_origin) ? DW_AT_abstract_origin
                                                                      : DW_AT_specification;
    return dwarf_hasattr(&entry->die, link) && entry_follow(set, entry, link, entry);
}

static uint64_t offset_from_root(const struct unit *unit, const Dwarf_Die *die)
{
    return (uintptr_t)die->addr - (uintptr_t)unit->root.addr;
}

static const struct child_list *children_of(struct unit_set *set, struct unit *unit,
                                            const Dwarf_Die *die)
{
    struct child_list *list = table_get(&unit->children, (uintptr_t)die->addr);
    if (list)
        return list;
    ARRAY(uint64_t) children = {0};
    for (struct die_walk walk = die_walk_below(unit, die); die_walk_next(&walk);)
        array_push(&children, offset_from_root(unit, &walk.die));
    list = arena_allocate(&set->memory, sizeof *list + children.count * sizeof *list->offsets);
    ARRAY_FOREACH(child, &children)
        list->offsets[list->count++] = *child;
    array_free(&children);
    table_add(&unit->children, (uintptr_t)die->addr)->pointer = list;
    return list;
}

/* DIEs do not point upwards, so this descends from the root through each last child before it. */
bool entry_parent(struct unit_set *set, const struct entry *entry, struct entry *parent)
{
    struct unit *unit = entry->unit;
    uint64_t wanted = offset_from_root(unit, &entry->die);
    Dwarf_Die scope = unit->root;
    for (unsigned depth = 0; depth < DEEPEST_ENTRY; depth++) {
        const struct child_list *children = children_of(set, unit, &scope);
        size_t count = count_up_to(children->offsets, children->count, sizeof wanted, wanted);
        if (!count)
            return false;
        uint64_t child = children->offsets[count - 1];
        if (child == wanted) {
            *parent = (struct entry){scope, unit};
            return true;
        }
        scope = unit_die_at(unit, (const uint8_t *)unit->root.addr + child);
    }
    return false;
}

struct declaration entry_declaration(struct unit_set *set, struct entry entry)
{
    struct declaration declaration = {0};
    for (unsigned steps = 0; steps < LONGEST_DECLARATION_CHAIN; steps++) {
        declaration.entry = entry;
        if (!declaration.name)
            declaration.name = entry_string(&entry, DW_AT_name);
        if (!declaration.linkage_name)
            declaration.linkage_name = entry_string(
                &entry, entry.unit->version >= 4 ? DW_AT_linkage_name : DW_AT_MIPS_linkage_name);
        if (!entry_step_to_declaration(set, &entry))
            break;
    }
    return declaration;
}
