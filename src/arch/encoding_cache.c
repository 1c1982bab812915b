#include "arch/encoding_cache.h"

#include "base/memory.h"

#include <string.h>

enum {
    ENCODINGS_PER_NODE = 8, /* as in compiled code */
    FIRST_CAPACITY = 16,    /* in nodes */
};

static void replace_tree(struct encoding_cache *cache, size_t capacity)
{
    const struct encoding_tree *old = cache->tree;
    struct encoding_tree *tree = arena_allocate(&cache->arena, sizeof *tree);
    tree->nodes = arena_allocate(&cache->arena, capacity * sizeof *tree->nodes);
    tree->plain_lengths = arena_allocate(&cache->arena, capacity * ENCODINGS_PER_NODE);
    tree->forms =
        arena_allocate(&cache->arena, capacity * ENCODINGS_PER_NODE * sizeof *tree->forms);
    if (old) {
        memcpy((void *)tree->nodes, (const void *)old->nodes,
               cache->node_count * sizeof *old->nodes);
        memcpy(tree->plain_lengths, old->plain_lengths, cache->encoding_count);
        memcpy(tree->forms, old->forms, cache->encoding_count * sizeof *old->forms);
    }
    cache->capacity = capacity;
    cache->tree = tree;
}

struct encoding_cache *encoding_cache_create(void)
{
    struct encoding_cache *cache = allocate(1, sizeof *cache);
    cache->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    cache->node_count = 1;
    replace_tree(cache, FIRST_CAPACITY);
    return cache;
}

void encoding_cache_destroy(struct encoding_cache *cache)
{
    if (!cache)
        return;
    arena_free(&cache->arena);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static bool make_room(struct encoding_cache *cache, size_t nodes)
{
    if (cache->node_count + nodes <= cache->capacity &&
        cache->encoding_count < cache->capacity * ENCODINGS_PER_NODE)
        return true;
    if (2 * cache->capacity * ENCODINGS_PER_NODE > LINK_TO_ENCODING)
        return false;
    replace_tree(cache, 2 * cache->capacity);
    return true;
}

void encoding_cache_add(struct encoding_cache *cache, struct bytes key, struct encoding encoding)
{
    pthread_mutex_lock(&cache->lock);
    if (make_room(cache, key.size)) {
        struct encoding_tree *tree = cache->tree;
        _Atomic uint16_t *link = &tree->nodes[0][key.data[0]];
        for (size_t i = 1; i < key.size; i++) {
            if (!*link)
                *link = (uint16_t)cache->node_count++;
            link = &tree->nodes[*link][key.data[i]];
        }
        if (!*link) {
            tree->plain_lengths[cache->encoding_count] = encoding.plain_length;
            tree->forms[cache->encoding_count] = *encoding.form;
            *link = (uint16_t)(LINK_TO_ENCODING + cache->encoding_count++);
        }
    }
    pthread_mutex_unlock(&cache->lock);
}
