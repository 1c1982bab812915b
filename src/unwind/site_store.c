#include "unwind/site_store.h"

#include "base/shared_table.h"
#include "process/jit.h"
#include "unwind/compact_rule.h"
#include "unwind/derive.h"
#include "unwind/module_code.h"

struct site_store {
    struct shared_table sites;
    pthread_mutex_t lock; /* for adding a site, and for the rest; never held while deriving */
    ARRAY(const struct site *) by_id;
    struct table code; /* by module id and machine */
};

struct site_store *site_store_create(void)
{
    struct site_store *store = allocate(1, sizeof *store);
    store->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    shared_table_init(&store->sites);
    return store;
}

void site_store_destroy(struct site_store *store)
{
    TABLE_FOREACH(slot, &store->code)
        module_code_destroy(slot->pointer);
    table_free(&store->code);
    shared_table_free(&store->sites);
    array_free(&store->by_id);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

size_t site_store_count(struct site_store *store)
{
    pthread_mutex_lock(&store->lock);
    size_t count = store->by_id.count;
    pthread_mutex_unlock(&store->lock);
    return count;
}

void site_store_list(struct site_store *store, size_t first, size_t count,
                     const struct site **sites)
{
    pthread_mutex_lock(&store->lock);
    memcpy(sites, store->by_id.items + first, count * sizeof *sites);
    pthread_mutex_unlock(&store->lock);
}

struct site_cache site_cache_make(struct site_store *store, struct module_store *modules)
{
    return (struct site_cache){
        .store = store, .modules = modules, .unmapped = module_for_unmapped(modules)};
}

void site_cache_free(struct site_cache *cache)
{
    free(cache->recent);
    table_free(&cache->jit_modules);
    table_free(&cache->call_verdicts);
    table_free(&cache->code);
    interner_free(&cache->rules);
    arena_free(&cache->arena);
}

static struct module_code *code_for(struct site_cache *cache, const struct site_key *key)
{
    uint64_t identity = (uint64_t)key->arch->elf_machine << 32 | key->module->id;
    struct module_code *code = table_get(&cache->code, identity);
    enum outcome reason;
    if (code || !module_has_code(key, &reason))
        return code;
    pthread_mutex_lock(&cache->store->lock);
    struct table_slot *slot = table_find_or_add(&cache->store->code, identity);
    if (!slot->pointer)
        slot->pointer = module_code_create(key->module, key->arch);
    code = slot->pointer;
    pthread_mutex_unlock(&cache->store->lock);
    table_add(&cache->code, identity)->pointer = code;
    return code;
}

static uint64_t function_identity(const struct site *site)
{
    const uint64_t extent[] = {site->key.module->id, site->function_start, site->function_size};
    return site->function_size ? hash_bytes(extent, sizeof extent) | 1 : (uintptr_t)site;
}

static struct site *make_site(struct site_cache *cache, struct site_key key)
{
    struct site *site = arena_allocate(&cache->arena, sizeof *site);
    site->key = key;
    if (key.arch) {
        struct derivation derivation;
        site->code = code_for(cache, &key);
        derive_site(site, &derivation);
        site->rule = keep_rule(&cache->rules, &derivation, key.arch);
    }
    site->function = function_identity(site);
    return site;
}

static uint64_t hash_of(struct site_key key)
{
    return 2 * key.offset + key.is_return + ((uint64_t)key.module->id << 40);
}

static inline bool has_key(const struct site *site, struct site_key key)
{
    return site->key.module == key.module && site->key.offset == key.offset &&
           site->key.arch == key.arch && site->key.is_return == key.is_return;
}

static inline struct site *find_site(struct site_store *store, struct site_key key)
{
    struct shared_search search = shared_table_search(&store->sites, hash_of(key));
    for (struct site *site; (site = shared_search_next(&search));)
        if (has_key(site, key))
            return site;
    return NULL;
}

/* With the lock held. The same site may have been made meanwhile, and then that one stands. */
static struct site *add_site(struct site_store *store, struct site *made)
{
    struct site *known = find_site(store, made->key);
    if (known)
        return known;
    made->id = (uint32_t)store->by_id.count;
    array_push(&store->by_id, made);
    shared_table_add(&store->sites, hash_of(made->key), made);
    return made;
}

/* For the keys whose site is NULL. */
static __attribute__((noinline)) void
add_sites(struct site_cache *cache, const struct site_key *keys, size_t count, struct site **sites)
{
    struct site *made[SITES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        made[i] = NULL;
        for (size_t earlier = 0; earlier < i && !sites[i]; earlier++)
            if (made[earlier] && has_key(made[earlier], keys[i]))
                made[i] = made[earlier];
        if (!sites[i] && !made[i])
            made[i] = make_site(cache, keys[i]);
    }
    pthread_mutex_lock(&cache->store->lock);
    for (size_t i = 0; i < count; i++)
        if (made[i])
            sites[i] = add_site(cache->store, made[i]);
    pthread_mutex_unlock(&cache->store->lock);
}

struct site *site_at(struct site_cache *cache, struct site_key key)
{
    struct site *site = find_site(cache->store, key);
    if (!site)
        add_sites(cache, &key, 1, &site);
    return site;
}

void sites_at(struct site_cache *cache, const struct site_key *keys, size_t count,
              struct site **sites)
{
    struct shared_search searches[SITES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        searches[i] = shared_table_search(&cache->store->sites, hash_of(keys[i]));
        shared_search_prefetch(&searches[i]);
    }
    for (size_t i = 0; i < count; i++) {
        sites[i] = shared_search_next(&searches[i]);
        if (sites[i]) {
            __builtin_prefetch(sites[i]);
            __builtin_prefetch(&sites[i]->function_start);
        }
    }
    bool lacks_any = false;
    for (size_t i = 0; i < count; i++) {
        if (sites[i] && !has_key(sites[i], keys[i]))
            sites[i] = find_site(cache->store, keys[i]);
        lacks_any |= !sites[i];
    }
    if (lacks_any)
        add_sites(cache, keys, count, sites);
}

static const struct module *jit_module(struct site_cache *cache, const struct mapping *mapping,
                                       const struct jit_code *code, struct jit_page *page)
{
    const struct module *module = find_jit_module(&cache->jit_modules, code, page);
    if (!module) {
        struct module anonymous = *mapping->jit;
        anonymous.is_precompiled = !code && mapping->module != mapping->jit &&
                                   image_open(mapping->module->image) == IMAGE_BROKEN;
        module = module_for_jit_code(cache->modules, &anonymous, code, page);
        table_add(&cache->jit_modules, jit_module_hash(code, page))->pointer = (void *)module;
    }
    return module;
}

struct site_key site_key_in_jit(struct site_cache *cache, const struct mapping *mapping,
                                struct site_key key, uint64_t time)
{
    key.module = mapping->jit;
    uint64_t address = key.offset - key.is_return;
    const struct jit_code *code = jit_code_at(key.module->jit, address, time);
    bool has_bytes =
        (code && code->instructions.size) ||
        (mapping->module != mapping->jit && image_open(mapping->module->image) == IMAGE_USABLE);
    struct jit_page *page =
        key.arch && !has_bytes ? jit_page_at(key.module->jit, address, time, key.is_return) : NULL;
    if (code || page)
        key.module = jit_module(cache, mapping, code, page);
    if (code && key.module->kind == MODULE_JIT_CODE)
        key.offset -= code->address;
    return key;
}

uint64_t site_function_start(struct site_cache *cache, const struct site *site)
{
    struct site_key key = site->key;
    if (key.arch)
        return site->function_start;
    if (key.module->kind != MODULE_FILE || image_open(key.module->image) != IMAGE_USABLE)
        return 0;
    key.arch = arch_of_machine(image_header(key.module->image)->elf_machine);
    if (!key.arch)
        return 0;
    struct site probe = {.key = {key.module, site_name_offset(site), key.arch, false}};
    probe.code = code_for(cache, &probe.key);
    struct derivation derivation;
    derive_site(&probe, &derivation);
    return probe.function_start;
}

const struct step_rule *site_second_rule(struct site_cache *cache, struct site *site)
{
    if (!site->second_rule) {
        struct derivation derivation;
        derive_second_rule(site, &derivation);
        site->second_rule = keep_rule(&cache->rules, &derivation, site->key.arch);
    }
    return site->second_rule;
}
