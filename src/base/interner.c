#include "base/interner.h"

#include "base/numbers.h"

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

static int compare_entries(const void *left, const void *right)
{
    const struct bytes *a = *(const struct bytes *const *)left;
    const struct bytes *b = *(const struct bytes *const *)right;
    int order = memcmp(a->data, b->data, MIN(a->size, b->size));
    return order ? order : COMPARE(a->size, b->size);
}

uint32_t *bytewise_ranks(const struct bytes *texts, size_t count)
{
    const struct bytes **sorted = allocate(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &texts[i];
    qsort(sorted, count, sizeof *sorted, compare_entries);
    uint32_t *ranks = allocate(count, sizeof *ranks);
    for (uint32_t rank = 0; rank < count; rank++)
        ranks[sorted[rank] - texts] = rank;
    free(sorted);
    return ranks;
}

uint32_t *interner_ranks(const struct interner *interner)
{
    return bytewise_ranks(interner->entries.items, interner->entries.count);
}

void interner_free(struct interner *interner)
{
    array_free(&interner->entries);
    table_free(&interner->ids);
    arena_free(&interner->copies);
}
