#include "base/interner.h"

uint32_t intern_hashed(struct interner *interner, const void *data, size_t size, uint64_t hash)
{
    TABLE_FOREACH_MATCH(slot, &interner->ids, hash) {
        struct bytes entry = interner->entries.items[slot->number - 1];
        if (entry.size == size && (!size || memcmp(entry.data, data, size) == 0))
            return (uint32_t)(slot->number - 1);
    }
    array_push(&interner->entries, (struct bytes){arena_copy(&interner->copies, data, size), size});
    table_add(&interner->ids, hash)->number = interner->entries.count;
    return (uint32_t)(interner->entries.count - 1);
}

uint32_t intern(struct interner *interner, const void *data, size_t size)
{
    return intern_hashed(interner, data, size, hash_bytes(data, size));
}

void interner_free(struct interner *interner)
{
    array_free(&interner->entries);
    table_free(&interner->ids);
    arena_free(&interner->copies);
}
