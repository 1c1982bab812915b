/* Makes and owns sites. The store is shared; each thread reaches it through a cache of its own. */
#pragma once

#include "base/interner.h"
#include "process/address_space.h"
#include "process/module_store.h"
#include "unwind/site.h"

struct site_store;

struct site_cache {
    struct site_store *store;
    struct module_store *modules;
    const struct module *unmapped;
    struct arena arena;    /* the sites that this cache made, for all to use */
    struct interner rules; /* likewise */
    struct table code;
    struct table sites;
    struct table jit_modules;   /* by jit_module_hash() */
    struct table call_verdicts; /* see unwind/call_check.h */
};

struct site_store *site_store_create(void);
void site_store_destroy(struct site_store *store);
/* NULL if there is no site with that id yet. */
const struct site *site_store_get(struct site_store *store, size_t id);

struct site_cache site_cache_make(struct site_store *store, struct module_store *modules);
/* Ends the life of the store's sites. */
void site_cache_free(struct site_cache *cache);

static inline uint64_t site_key_hash(struct site_key key)
{
    return 2 * key.offset + key.is_return + ((uint64_t)key.module->id << 40);
}

static inline struct site *site_find(const struct table *sites, struct site_key key)
{
    uint64_t hash = site_key_hash(key);
    TABLE_FOREACH_MATCH(slot, sites, hash) {
        struct site *site = slot->pointer;
        /* With the hash equal, these imply the same `is_return`. */
        if (site->key.module == key.module && site->key.offset == key.offset &&
            site->key.arch == key.arch)
            return site;
    }
    return NULL;
}

struct site *site_cache_fetch(struct site_cache *cache, struct site_key key);

static inline struct site *site_at(struct site_cache *cache, struct site_key key)
{
    struct site *site = site_find(&cache->sites, key);
    return site ? site : site_cache_fetch(cache, key);
}

/* The key in the load or the captured page that was there at that time; else in `mapping->jit`. */
struct site_key site_key_in_jit(struct site_cache *cache, const struct mapping *mapping,
                                struct site_key key, uint64_t time);

/* As its `function_start`, but also for a site of a recorded chain, which was never unwound. */
uint64_t site_function_start(struct site_cache *cache, const struct site *site);

const struct step_rule *site_second_rule(struct site_cache *cache, struct site *site);
