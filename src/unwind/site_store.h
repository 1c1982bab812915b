/* Makes and owns sites. The store is shared; each thread reaches it through a cache of its own. */
#pragma once

#include "base/interner.h"
#include "process/address_space.h"
#include "process/module_store.h"
#include "unwind/recent_sites.h"

enum {
    SITES_AT_ONCE = 16,
};

struct site_store;

struct site_cache {
    struct site_store *store;
    struct module_store *modules;
    const struct module *unmapped;
    struct arena arena;    /* the sites that this cache made, for all to use */
    struct interner rules; /* likewise */
    struct table code;
    struct recent_sites *recent; /* NULL until it is needed */
    struct table jit_modules;    /* by jit_module_hash() */
    struct table call_verdicts;  /* see unwind/call_check.h */
};

struct site_store *site_store_create(void);
void site_store_destroy(struct site_store *store);
size_t site_store_count(struct site_store *store);
/* Gives the sites with `count` ids from `first` on, which must exist. */
void site_store_list(struct site_store *store, size_t first, size_t count,
                     const struct site **sites);

struct site_cache site_cache_make(struct site_store *store, struct module_store *modules);
/* Ends the life of the store's sites. */
void site_cache_free(struct site_cache *cache);

static inline struct recent_sites *recent_sites_of(struct site_cache *cache)
{
    return cache->recent ?: (cache->recent = allocate_lines(sizeof *cache->recent));
}

struct site *site_at(struct site_cache *cache, struct site_key key);

/* The same for up to SITES_AT_ONCE keys, whose waits on memory and on the lock then overlap. */
void sites_at(struct site_cache *cache, const struct site_key *keys, size_t count,
              struct site **sites);

/* The key in the load or the captured page that was there at that time; else in `mapping->jit`. */
struct site_key site_key_in_jit(struct site_cache *cache, const struct mapping *mapping,
                                struct site_key key, uint64_t time);

/* As its `function_start`, but also for a site of a recorded chain, which was never unwound. */
uint64_t site_function_start(struct site_cache *cache, const struct site *site);

const struct step_rule *site_second_rule(struct site_cache *cache, struct site *site);
