/*
 * The addresses whose names a recording holds itself, by the ids that its samples know them by.
 * One thread at a time may add to it, while any look up what was added before their sample.
 */
#pragma once

#include "base/arena.h"
#include "perfdata/record.h"
#include "process/module_store.h"

#include <stdatomic.h>

struct stored_site {
    const struct module *module; /* NULL if the name was lost */
    uint64_t offset;             /* to look the name up at */
    uint64_t since;
    const struct stored_site *later; /* the next function to have the address, or NULL */
};

/* NULL is empty. */
struct stored_sites {
    _Atomic size_t count;
    size_t capacity;
    const struct stored_site *later; /* for the id that comes next */
    struct stored_site items[];
};

/* Ids must rise. When `*sites` moves, the old one stays readable as long as the arena. */
void stored_sites_add(struct stored_sites **sites, const struct stored_name *name,
                      struct module_store *modules, struct arena *arena);

static inline struct stored_site stored_sites_get(const struct stored_sites *sites, uint64_t id,
                                                  uint64_t time)
{
    if (!sites || id >= sites->count)
        return (struct stored_site){0};
    const struct stored_site *site = &sites->items[id];
    while (site->later && site->later->since <= time)
        site = site->later;
    return *site;
}
