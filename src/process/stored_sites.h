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
};

/* NULL is empty. */
struct stored_sites {
    _Atomic size_t count;
    size_t capacity;
    struct stored_site items[];
};

/* Ids must rise. When `*sites` moves, the old one stays readable as long as the arena. */
void stored_sites_add(struct stored_sites **sites, const struct stored_name *name,
                      struct module_store *modules, struct arena *arena);

static inline struct stored_site stored_sites_get(const struct stored_sites *sites, uint64_t id)
{
    return sites && id < sites->count ? sites->items[id] : (struct stored_site){0};
}
