#include "symbols/name_cache.h"

#include "symbols/demangle.h"

void name_cache_init(struct name_cache *cache)
{
    *cache = (struct name_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void name_cache_free(struct name_cache *cache)
{
    for (size_t kind = 0; kind < SYMBOL_KINDS; kind++)
        table_free(&cache->frames[kind]);
    arena_free(&cache->memory);
    pthread_mutex_destroy(&cache->lock);
}

const struct source_frame *name_cache_frame(struct name_cache *cache, const char *symbol,
                                            enum symbol_kind kind)
{
    struct table *frames = &cache->frames[kind];
    pthread_mutex_lock(&cache->lock);
    const struct source_frame *known = table_get(frames, (uintptr_t)symbol);
    pthread_mutex_unlock(&cache->lock);
    if (known)
        return known;

    struct text name = {0};
    if (kind == SYMBOL_OF_GO_PROGRAM)
        append_go_function_name(&name, symbol);
    else if (kind != SYMBOL_VERBATIM)
        append_function_name(&name, symbol);
    if (kind == SYMBOL_PLT_TARGET)
        text_append_string(&name, "@plt");

    pthread_mutex_lock(&cache->lock);
    struct table_slot *slot = table_find_or_add(frames, (uintptr_t)symbol);
    if (!slot->pointer) {
        struct source_frame *frame = arena_allocate(&cache->memory, sizeof *frame);
        frame->function = name.count ? arena_copy(&cache->memory, name.items, name.count) : symbol;
        slot->pointer = frame;
    }
    known = slot->pointer;
    pthread_mutex_unlock(&cache->lock);
    array_free(&name);
    return known;
}

const struct source_frame *name_cache_keep(struct name_cache *cache, struct source_frame frame)
{
    pthread_mutex_lock(&cache->lock);
    const struct source_frame *copy = arena_copy(&cache->memory, &frame, sizeof frame);
    pthread_mutex_unlock(&cache->lock);
    return copy;
}
