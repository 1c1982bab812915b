#include "unwind/site_store.h"

#include "process/jit.h"
#include "unwind/derive.h"
#include "unwind/module_code.h"

struct site_store {
    pthread_mutex_t lock; /* never held while a rule is derived */
    struct table sites;
    ARRAY(const struct site *) by_id;
    struct table code; /* by module id and machine */
};

/* Room for the largest rule. */
union rule_storage {
    struct step_rule rule;
    char bytes[sizeof(struct step_rule) + REGISTER_COUNT * sizeof(struct rule)];
};

struct site_store *site_store_create(void)
{
    struct site_store *store = allocate(1, sizeof *store);
    store->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    return store;
}

void site_store_destroy(struct site_store *store)
{
    for (size_t i = 0; i < store->code.capacity; i++)
        if (store->code.slots[i].pointer)
            module_code_destroy(store->code.slots[i].pointer);
    table_free(&store->code);
    table_free(&store->sites);
    array_free(&store->by_id);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

const struct site *site_store_get(struct site_store *store, size_t id)
{
    pthread_mutex_lock(&store->lock);
    const struct site *site = id < store->by_id.count ? store->by_id.items[id] : NULL;
    pthread_mutex_unlock(&store->lock);
    return site;
}

struct site_cache site_cache_make(struct site_store *store, struct module_store *modules)
{
    return (struct site_cache){
        .store = store, .modules = modules, .unmapped = module_for_unmapped(modules)};
}

void site_cache_free(struct site_cache *cache)
{
    table_free(&cache->sites);
    table_free(&cache->jit_modules);
    table_free(&cache->call_verdicts);
    table_free(&cache->code);
    interner_free(&cache->rules);
    arena_free(&cache->arena);
}

/* Member by member, since rules are interned as bytes and padding must stay zero. */
static void copy_rule(struct rule *to, const struct rule *from)
{
    to->kind = from->kind;
    to->base = from->base;
    to->expression_size = from->expression_size;
    to->offset = from->offset;
}

/* Returns the size of the compact rule. */
static size_t compact(const struct derivation *derivation, const struct arch *arch,
                      union rule_storage *storage)
{
    struct step_rule *rule = &storage->rule;
    const struct row *row = &derivation->row;
    memset(rule, 0, sizeof *rule);
    rule->method = derivation->method;
    rule->stops = derivation->stops || row->registers[row->return_column].kind == RULE_UNDEFINED;
    rule->outcome = derivation->stops ? derivation->outcome : OUTCOME_COMPLETE;
    if (rule->stops)
        return sizeof *rule;
    rule->is_presumed = derivation->is_presumed;
    rule->signal_frame = row->signal_frame;
    rule->cfa_addend = row->cfa_addend;
    rule->return_column = row->return_column;
    copy_rule(&rule->cfa, &row->cfa);
    copy_rule(&rule->return_address, &row->registers[row->return_column]);
    size_t count = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (row->registers[number].kind == RULE_UNSPECIFIED)
            continue;
        rule->specified |= REGISTER_BIT(number);
        memset(&rule->registers[count], 0, sizeof(struct rule));
        copy_rule(&rule->registers[count++], &row->registers[number]);
    }
    rule->is_plain = row->cfa.kind == RULE_REGISTER &&
                     (row->cfa.base == arch->sp || row->cfa.base == arch->fp) &&
                     row->cfa.offset > 0 && row->cfa_addend == 0 && !row->signal_frame &&
                     rule->return_address.kind == RULE_AT_CFA &&
                     !(rule->specified & REGISTER_BIT(arch->sp));
    if (row->registers[arch->fp].kind == RULE_AT_CFA)
        rule->frame_pointer_slot = row->registers[arch->fp].offset;
    return sizeof *rule + count * sizeof(struct rule);
}

static const struct step_rule *
keep_rule(struct site_cache *cache, const struct derivation *derivation, const struct arch *arch)
{
    union rule_storage storage;
    uint32_t id = intern(&cache->rules, &storage, compact(derivation, arch, &storage));
    return interned(&cache->rules, id);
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

static struct site *make_site(struct site_cache *cache, struct site_key key)
{
    struct site *site = arena_allocate(&cache->arena, sizeof *site);
    site->key = key;
    if (key.arch) {
        struct derivation derivation;
        site->code = code_for(cache, &key);
        derive_site(site, &derivation);
        site->rule = keep_rule(cache, &derivation, key.arch);
    }
    return site;
}

/* The store's site for the key. If it has none, `made` (which may be NULL) becomes it. */
static struct site *share(struct site_store *store, struct site_key key, struct site *made)
{
    pthread_mutex_lock(&store->lock);
    struct site *site = site_find(&store->sites, key);
    if (!site && made) {
        site = made;
        site->id = (uint32_t)store->by_id.count;
        table_add(&store->sites, site_key_hash(key))->pointer = site;
        array_push(&store->by_id, site);
    }
    pthread_mutex_unlock(&store->lock);
    return site;
}

struct site *site_cache_fetch(struct site_cache *cache, struct site_key key)
{
    struct site *site = share(cache->store, key, NULL);
    if (!site)
        site = share(cache->store, key, make_site(cache, key));
    table_add(&cache->sites, site_key_hash(key))->pointer = site;
    return site;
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
        site->second_rule = keep_rule(cache, &derivation, site->key.arch);
    }
    return site->second_rule;
}
