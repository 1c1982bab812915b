/* Moves between DIEs: along references, also into other units, and up to the enclosing scope. */
#pragma once

#include "base/arena.h"
#include "symbols/dwarf/debug_info.h"

/* A DIE and its unit. */
struct entry {
    Dwarf_Die die;
    struct unit *unit;
};

/* The units that one thread has opened. All zeroes but for `info` is an empty set. */
struct unit_set {
    struct debug_info *info;
    struct table units; /* by the address of their bytes */
    struct libdw_view alt_strings;
    struct arena memory; /* also for whatever else lives as long as the set */
};

void unit_set_free(struct unit_set *set);

/* The unit at `offset`, or NULL. It belongs to the set. */
struct unit *unit_set_get(struct unit_set *set, const struct debug_file *file, uint64_t offset);

/* Where a reference attribute points, without opening that unit; NULL if it is absent or bad. */
const void *entry_reference(struct unit_set *set, struct entry *entry, unsigned attribute);

/* The DIE that a reference attribute points to. `target` may be `entry`. */
bool entry_follow(struct unit_set *set, struct entry *entry, unsigned attribute,
                  struct entry *target);

/* One step towards the declaration: the abstract origin, or else the specification. */
bool entry_step_to_declaration(struct unit_set *set, struct entry *entry);

/* The DIE whose child this is. False for the root, at damage, and more than 128 levels down. */
bool entry_parent(struct unit_set *set, const struct entry *entry, struct entry *parent);

static inline const char *entry_string(struct entry *entry, unsigned attribute)
{
    return unit_string(entry->unit, &entry->die, attribute);
}

/* What a DIE and those that it completes say of a function or a type. */
struct declaration {
    struct entry entry;              /* the last of the chain, which sits in the right scope */
    const char *name, *linkage_name; /* NULL when absent */
};

struct declaration entry_declaration(struct unit_set *set, struct entry entry);

enum {
    /* Real chains have up to four DIEs; damaged ones can be circular. */
    LONGEST_DECLARATION_CHAIN = 8,
};
