/*
 * The hash table: 64-bit keys to numbers or pointers, by linear probing. All zeroes is an empty
 * table. A stored value is never 0 or NULL, which stand for "absent". Not thread-safe.
 *
 * For a wider key, store under its hash with table_add() and compare the candidates that
 * TABLE_FOREACH_MATCH yields. Keys that are plain bytes can use base/interner.h instead.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table_slot {
    uint64_t key;
    union {
        uintptr_t number;
        void *pointer;
    };
};

struct table {
    struct table_slot *slots;
    size_t count;
    size_t capacity; /* 0 or a power of two; at least one slot is always empty */
};

#define TABLE_FOREACH_MATCH(slot, table, key)                                                      \
    for (struct table_slot *slot = table_find(table, key); slot;                                   \
         slot = table_find_from(table, key, (size_t)(slot - (table)->slots) + 1))

/* The slots in use, in no particular order. */
#define TABLE_FOREACH(slot, table)                                                                 \
    for (struct table_slot *slot = table_next(table, 0); slot;                                     \
         slot = table_next(table, (size_t)(slot - (table)->slots) + 1))

static inline struct table_slot *table_next(const struct table *table, size_t index)
{
    while (index < table->capacity && !table->slots[index].number)
        index++;
    return index < table->capacity ? &table->slots[index] : NULL;
}

static inline struct table_slot *table_find_from(const struct table *table, uint64_t key,
                                                 size_t index)
{
    for (;; index++) {
        struct table_slot *slot = &table->slots[index & (table->capacity - 1)];
        if (!slot->number)
            return NULL;
        if (slot->key == key)
            return slot;
    }
}

static inline size_t table_spread(uint64_t key)
{
    return (size_t)(((key ^ (key >> 32)) * 0x9e3779b97f4a7c15U) >> 32);
}

/* The slot, valid until the table next changes, or NULL. */
static inline struct table_slot *table_find(const struct table *table, uint64_t key)
{
    return table->capacity ? table_find_from(table, key, table_spread(key)) : NULL;
}

static inline void *table_get(const struct table *table, uint64_t key)
{
    const struct table_slot *slot = table_find(table, key);
    return slot ? slot->pointer : NULL;
}

/* A new slot even if the key is present. The caller gives it a value before any other call. */
struct table_slot *table_add(struct table *table, uint64_t key);

/* The key's slot, or a new one (value 0) that the caller fills before any other call. */
static inline struct table_slot *table_find_or_add(struct table *table, uint64_t key)
{
    struct table_slot *slot = table_find(table, key);
    return slot ? slot : table_add(table, key);
}

void table_remove(struct table *table, struct table_slot *slot);
/* Keeps the capacity. */
void table_clear(struct table *table);
void table_free(struct table *table);

uint64_t hash_bytes(const void *data, size_t size);
