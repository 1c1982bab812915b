/* Makes and owns modules, so that the same code is the same module. Thread-safe. */
#pragma once

#include "base/table.h"
#include "process/jit.h"
#include "process/module.h"

struct module_store;

/* `search` must outlive the store. */
struct module_store *module_store_create(const struct search_options *search);
void module_store_destroy(struct module_store *store);

/* A copy that lives as long as the store. */
const struct origin *module_store_origin(struct module_store *store, struct origin origin);

const struct module *module_for_unmapped(struct module_store *store);
const struct module *module_for_file(struct module_store *store,
                                     const struct image_identity *identity);
/* A new module on each call: a process's anonymous code is its own. */
const struct module *module_for_anonymous_code(struct module_store *store,
                                               const struct origin *origin, struct jit_start start);
/* One of `code` and `page` may be NULL. */
const struct module *module_for_jit_code(struct module_store *store, const struct module *anonymous,
                                         const struct jit_code *code, struct jit_page *page);
const struct module *module_for_stored_name(struct module_store *store,
                                            const struct stored_name *name);
/* The kernel, or one of its modules if `code.kernel` is set. */
const struct module *module_for_kernel(struct module_store *store, const char *path,
                                       struct kernel_code code);
const struct module *module_for_kernel_symbol(struct module_store *store, const char *name);

/* For tables of the modules that module_for_jit_code() gives. */
static inline uint64_t jit_module_hash(const struct jit_code *code, const struct jit_page *page)
{
    return (uintptr_t)code + ((uint64_t)(uintptr_t)page << 16);
}

static inline const struct module *find_jit_module(const struct table *modules,
                                                   const struct jit_code *code,
                                                   const struct jit_page *page)
{
    TABLE_FOREACH_MATCH(slot, modules, jit_module_hash(code, page)) {
        const struct module *module = slot->pointer;
        if (module->code == code && module->page == page)
            return module;
    }
    return NULL;
}
