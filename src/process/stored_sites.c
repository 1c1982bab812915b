#include "process/stored_sites.h"

#include <string.h>

void stored_sites_add(struct stored_sites **sites, const struct stored_name *name,
                      struct module_store *modules, struct arena *arena)
{
    struct stored_sites *all = *sites;
    size_t count = all ? all->count : 0;
    size_t needed = (size_t)name->id + 1;
    if (needed <= count)
        return;
    if (!all || needed > all->capacity) {
        all = arena_allocate(arena, sizeof *all + 2 * needed * sizeof *all->items);
        all->capacity = 2 * needed;
        all->count = count;
        if (count)
            memcpy(all->items, (*sites)->items, count * sizeof *all->items);
    }
    struct stored_site site = {module_for_stored_name(modules, name), name->offset, name->since,
                               all->later};
    all->later = name->since ? arena_copy(arena, &site, sizeof site) : NULL;
    if (!name->since) {
        all->items[name->id] = site;
        all->count = needed;
    }
    *sites = all;
}
