/*
 * One DWARF unit, read by a libdw handle that sees no other. A handle over the whole file would
 * read every unit header before the wanted one, in each thread, and could not open a package.
 * References to other units are followed by symbols/dwarf/entry.h. For one thread at a time.
 */
#pragma once

#include "base/table.h"
#include "symbols/dwarf/sections.h"
#include "symbols/range_map.h"

#include <dwarf.h>

struct unit {
    struct debug_sections sections; /* DEBUG_INFO holds this unit alone */
    struct libdw_view view;
    Dwarf_Die root;
    Dwarf_Half version;
    uint8_t address_size, offset_size;
    uint64_t split_id;                 /* shared by a skeleton and its split unit */
    bool is_split;                     /* it comes from a .dwo or .dwp file */
    uint64_t base_address;             /* of a split unit: the skeleton's, which libdw cannot see */
    Dwarf_Abbrev *abbreviations[0x80]; /* by one-byte code; see sections.h */
    struct table children; /* a cache of symbols/dwarf/entry.c, whose arena holds the values */
};

/* The unit at `offset` in .debug_info, or NULL if there is no readable one. */
struct unit *unit_open(const struct debug_sections *sections, uint64_t offset);
void unit_close(struct unit *unit);

/*
 * Opening a handle takes several system calls, so a pass over the roots of many units shares one.
 * Such a unit is fit only for reading its root. It keeps memory for each that it has passed.
 */
struct unit *unit_open_series(const struct debug_sections *sections, uint64_t offset);
/* Turns it into the next unit of the section. If that fails, it can only be closed. */
bool unit_step(struct unit *unit);

/* A DIE is identified by where its bytes are, which must be within the unit. */
Dwarf_Die unit_die_at(struct unit *unit, const void *bytes);

/* From `bytes`, which lie within the unit, to its end. */
struct cursor unit_cursor_at(const struct unit *unit, const void *bytes);

/* The DIE's own attribute; NULL or 0 if it is absent or damaged. */
const char *unit_string(const struct unit *unit, Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);

/* Adds the DIE's address ranges to `map`. */
void unit_add_ranges(const struct unit *unit, Dwarf_Die *die, struct range_map *map,
                     uint64_t value);

/* Visits the DIEs below one DIE in order, reading each at most once. */
struct die_walk {
    Dwarf_Die die;
    size_t depth; /* 1 for a child of the starting DIE */
    bool enter;   /* set by the caller to visit the children of `die` next */
    struct unit *unit;
};

static inline struct die_walk die_walk_below(struct unit *unit, const Dwarf_Die *die)
{
    return (struct die_walk){.die = *die, .enter = true, .unit = unit};
}

/* False at the end, and at damage. */
bool die_walk_next(struct die_walk *walk);
