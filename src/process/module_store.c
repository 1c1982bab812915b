#include "process/module_store.h"

#include "base/interner.h"
#include "process/jit_files.h"
#include "process/jit_foreign_maps.h"
#include "process/jit_map_watch.h"

#include <pthread.h>
#include <stdio.h>

struct module_store {
    const struct search_options *search;
    struct image_store *images;
    struct map_watch *watch; /* NULL unless processes are read */
    pthread_mutex_t lock;
    struct foreign_maps *foreign_maps;
    struct arena arena;
    struct interner strings;
    struct interner stored_functions;
    struct table by_content; /* the address of an image, a jit_process or a name, to its module */
    struct table jit_code;   /* by jit_module_hash() */
    struct table kernels;    /* by start address */
    ARRAY(const struct module *) modules;
};

static struct module *add_module(struct module_store *store, struct module module)
{
    module.id = (uint32_t)store->modules.count;
    module.path = interner_keep_string(&store->strings, module.path);
    struct module *added = arena_copy(&store->arena, &module, sizeof module);
    array_push(&store->modules, added);
    return added;
}

static const struct module *find_or_add(struct module_store *store, const void *content,
                                        struct module module)
{
    pthread_mutex_lock(&store->lock);
    if (!content)
        content = interner_keep_string(&store->strings, module.path);
    struct table_slot *slot = table_find_or_add(&store->by_content, (uintptr_t)content);
    if (!slot->pointer)
        slot->pointer = add_module(store, module);
    const struct module *found = slot->pointer;
    pthread_mutex_unlock(&store->lock);
    return found;
}

struct module_store *module_store_create(const struct search_options *search)
{
    struct module_store *store = allocate(1, sizeof *store);
    store->search = search;
    store->images = image_store_create(search);
    store->watch = search->reads_processes ? map_watch_create(JIT_MAP_FOLDER) : NULL;
    pthread_mutex_init(&store->lock, NULL);
    store->foreign_maps = foreign_maps_create();
    return store;
}

void module_store_destroy(struct module_store *store)
{
    ARRAY_FOREACH(module, &store->modules)
        if ((*module)->kind == MODULE_ANONYMOUS && !(*module)->code && !(*module)->page)
            jit_process_destroy((*module)->jit);
    map_watch_destroy(store->watch);
    foreign_maps_destroy(store->foreign_maps);
    image_store_destroy(store->images);
    array_free(&store->modules);
    table_free(&store->kernels);
    table_free(&store->jit_code);
    table_free(&store->by_content);
    interner_free(&store->strings);
    interner_free(&store->stored_functions);
    arena_free(&store->arena);
    pthread_mutex_destroy(&store->lock);
    free(store);
}

static struct origin keep_origin(struct module_store *store, struct origin origin)
{
    origin.hostname = interner_keep_string(&store->strings, origin.hostname);
    origin.kernel_release = interner_keep_string(&store->strings, origin.kernel_release);
    return origin;
}

const struct origin *module_store_origin(struct module_store *store, struct origin origin)
{
    pthread_mutex_lock(&store->lock);
    origin = keep_origin(store, origin);
    const struct origin *copy = arena_copy(&store->arena, &origin, sizeof origin);
    pthread_mutex_unlock(&store->lock);
    return copy;
}

const struct module *module_for_unmapped(struct module_store *store)
{
    return find_or_add(store, store, (struct module){.kind = MODULE_UNKNOWN, .path = "[unknown]"});
}

const struct module *module_for_file(struct module_store *store,
                                     const struct image_identity *identity)
{
    struct image *image = image_store_get(store->images, identity);
    return find_or_add(
        store, image, (struct module){.kind = MODULE_FILE, .path = identity->path, .image = image});
}

const struct module *module_for_anonymous_code(struct module_store *store,
                                               const struct origin *origin, struct jit_start start)
{
    char path[32];
    snprintf(path, sizeof path, JIT_MAP_PATH, start.pid);
    start.watch = store->watch;
    start.foreign_maps = store->foreign_maps;
    struct jit_process *jit = jit_process_create(store->search, origin, start);
    return find_or_add(store, jit,
                       (struct module){.kind = MODULE_ANONYMOUS, .path = path, .jit = jit});
}

const struct module *module_for_jit_code(struct module_store *store, const struct module *anonymous,
                                         const struct jit_code *code, struct jit_page *page)
{
    pthread_mutex_lock(&store->lock);
    const struct module *found = find_jit_module(&store->jit_code, code, page);
    if (!found) {
        /* A load that children inherit is their parent's, whichever of them meets it first. */
        const struct module *owner =
            code ? table_get(&store->by_content, (uintptr_t)code->process) : NULL;
        struct module load = *(owner ?: anonymous);
        load.kind = code && code->instructions.size ? MODULE_JIT_CODE : MODULE_ANONYMOUS;
        load.code = code;
        load.page = page;
        found = table_add(&store->jit_code, jit_module_hash(code, page))->pointer =
            add_module(store, load);
    }
    pthread_mutex_unlock(&store->lock);
    return found;
}

const struct module *module_for_kernel_symbol(struct module_store *store, const char *name)
{
    return find_or_add(store, NULL, (struct module){.kind = MODULE_KERNEL_SYMBOL, .path = name});
}

const struct module *module_for_stored_name(struct module_store *store,
                                            const struct stored_name *name)
{
    struct stored_key {
        struct stored_function function;
        const char *path;
    } key;
    memset(&key, 0, sizeof key); /* its padding is hashed too */
    pthread_mutex_lock(&store->lock);
    key.path = interner_keep_string(&store->strings, name->path);
    key.function.name = interner_keep_string(&store->strings, name->function);
    key.function.file = interner_keep_string(&store->strings, name->file);
    key.function.start = name->offset - name->function_offset;
    key.function.line = name->line;
    key.function.is_ambiguous = name->is_ambiguous;
    const struct stored_key *kept =
        (const void *)interner_keep(&store->stored_functions, &key, sizeof key);
    pthread_mutex_unlock(&store->lock);
    enum module_kind kind = name->in_kernel ? MODULE_KERNEL_SYMBOL : MODULE_ANONYMOUS;
    return find_or_add(store, kept,
                       (struct module){.kind = kind, .path = key.path, .stored = &kept->function});
}

/* The strings are interned. Without a build id, only the same recording proves the same kernel. */
static bool same_kernel(const struct kernel_code *a, const struct kernel_code *b)
{
    return memcmp(&a->build_id, &b->build_id, sizeof a->build_id) == 0 &&
           (a->build_id.size || a->origin.recorded_at == b->origin.recorded_at) &&
           a->origin.hostname == b->origin.hostname &&
           a->origin.kernel_release == b->origin.kernel_release &&
           a->recorded_kallsyms == b->recorded_kallsyms && a->kernel == b->kernel &&
           a->reference_symbol == b->reference_symbol &&
           a->reference_address == b->reference_address;
}

const struct module *module_for_kernel(struct module_store *store, const char *path,
                                       struct kernel_code code)
{
    pthread_mutex_lock(&store->lock);
    path = interner_keep_string(&store->strings, path);
    code.origin = keep_origin(store, code.origin);
    code.recorded_kallsyms = interner_keep_string(&store->strings, code.recorded_kallsyms);
    code.reference_symbol = interner_keep_string(&store->strings, code.reference_symbol);
    struct module *found = NULL;
    TABLE_FOREACH_MATCH(slot, &store->kernels, code.start) {
        struct module *known = slot->pointer;
        if (known->path == path && same_kernel(known->boot, &code))
            found = known;
    }
    if (!found) {
        found = add_module(store, (struct module){
                                      .kind = code.kernel ? MODULE_KERNEL_MODULE : MODULE_KERNEL,
                                      .path = path,
                                      .boot = arena_copy(&store->arena, &code, sizeof code),
                                  });
        table_add(&store->kernels, code.start)->pointer = found;
    }
    pthread_mutex_unlock(&store->lock);
    return found;
}
