#include "base/table.h"

#include "base/memory.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static struct table_slot *claim_slot(struct table *table, uint64_t key)
{
    size_t mask = table->capacity - 1;
    size_t index = table_spread(key) & mask;
    while (table->slots[index].number)
        index = (index + 1) & mask;
    table->slots[index].key = key;
    return &table->slots[index];
}

static void grow(struct table *table)
{
    struct table old = *table;
    table->capacity = old.capacity ? 2 * old.capacity : 16;
    table->slots = allocate(table->capacity, sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].number)
            *claim_slot(table, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

struct table_slot *table_add(struct table *table, uint64_t key)
{
    if (3 * ++table->count > 2 * table->capacity)
        grow(table);
    return claim_slot(table, key);
}

void table_remove(struct table *table, struct table_slot *slot)
{
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(slot - table->slots);
    /* Pull back each later entry whose probe would otherwise stop at the hole. */
    for (size_t next = (hole + 1) & mask; table->slots[next].number; next = (next + 1) & mask) {
        size_t home = table_spread(table->slots[next].key) & mask;
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            table->slots[hole] = table->slots[next];
            hole = next;
        }
    }
    table->slots[hole].number = 0;
    table->count--;
}

void table_clear(struct table *table)
{
    if (table->count)
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
    table->count = 0;
}

void table_free(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}

uint64_t hash_bytes(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}
