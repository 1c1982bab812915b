/*
 * A hash table that any thread may search without a lock, while one thread at a time adds to it.
 * It maps hashes to pointers that are not NULL, and never loses one. A search may miss what is
 * being added, so the adder searches again while it holds its lock.
 */
#pragma once

#include "base/memory.h"
#include "base/table.h"

#include <stdatomic.h>

struct shared_slot {
    uint64_t hash;
    _Atomic(void *) pointer;
};

struct shared_slots {
    struct shared_slots *outgrown; /* kept, since a search may still be in it */
    size_t mask;
    struct shared_slot slots[];
};

struct shared_table {
    _Atomic(struct shared_slots *) current;
    char gap[CACHE_LINE]; /* so that adding does not take that line from the searchers */
    size_t count;
};

struct shared_search {
    const struct shared_slots *in;
    uint64_t hash;
    size_t index;
};

void shared_table_init(struct shared_table *table);
void shared_table_free(struct shared_table *table);
void shared_table_add(struct shared_table *table, uint64_t hash, void *pointer);

static inline struct shared_search shared_table_search(struct shared_table *table, uint64_t hash)
{
    return (struct shared_search){atomic_load_explicit(&table->current, memory_order_acquire), hash,
                                  table_spread(hash)};
}

/* Starts to fetch what the search reads first. */
static inline __attribute__((always_inline)) void
shared_search_prefetch(const struct shared_search *search)
{
    __builtin_prefetch(&search->in->slots[search->index & search->in->mask]);
}

/* The next pointer with that hash, or NULL. */
static inline void *shared_search_next(struct shared_search *search)
{
    for (;;) {
        const struct shared_slot *slot = &search->in->slots[search->index++ & search->in->mask];
        void *pointer = atomic_load_explicit(&slot->pointer, memory_order_acquire);
        if (!pointer || slot->hash == search->hash)
            return pointer;
    }
}
