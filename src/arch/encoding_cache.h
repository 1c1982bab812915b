/*
 * What has been learnt of instructions, by their leading bytes. Compiled code repeats some
 * thousands of encodings with other displacements and immediates, so a slow decoder need see each
 * only once. Thread-safe, and takes no lock to find an encoding.
 */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    LINK_TO_ENCODING = 1 << 15,
};

/* Room for what a CPU's decoder keeps of an encoding. */
struct encoding_form {
    uint32_t words[7];
};

struct encoding {
    const struct encoding_form *form; /* NULL if the encoding is new */
    uint8_t plain_length; /* of its instructions, if is_plain() holds for all of them; else 0 */
};

/* A trie. It is packed tightly, since its speed depends on how much of it the CPU's caches hold. */
struct encoding_tree {
    /* By the next byte: 0, a node's index, or an encoding's plus LINK_TO_ENCODING. */
    _Atomic uint16_t (*nodes)[UINT8_MAX + 1];
    uint8_t *plain_lengths;
    struct encoding_form *forms;
};

struct encoding_cache {
    /* A full tree is replaced by a larger copy, and stays for those who are reading it. */
    _Atomic(struct encoding_tree *) tree;
    pthread_mutex_t lock; /* guards what follows, and all writing */
    size_t node_count, encoding_count, capacity;
    struct arena arena;
};

struct encoding_cache *encoding_cache_create(void);
void encoding_cache_destroy(struct encoding_cache *cache);

/*
 * Keeps a copy for all instructions that start with `key`, if there is room. No key may be the
 * start of another.
 */
void encoding_cache_add(struct encoding_cache *cache, struct bytes key, struct encoding encoding);

/* As many bytes as the longest instruction has must be readable. */
static inline struct encoding encoding_cache_find(const struct encoding_cache *cache,
                                                  const uint8_t *bytes)
{
    const struct encoding_tree tree = *atomic_load_explicit(&cache->tree, memory_order_acquire);
    unsigned link = 0;
    do {
        link = atomic_load_explicit(&tree.nodes[link][*bytes++], memory_order_acquire);
    } while (link && link < LINK_TO_ENCODING);
    if (!link)
        return (struct encoding){0};
    link -= LINK_TO_ENCODING;
    return (struct encoding){&tree.forms[link], tree.plain_lengths[link]};
}
