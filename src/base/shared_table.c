#include "base/shared_table.h"

static struct shared_slots *make_slots(size_t count, struct shared_slots *outgrown)
{
    struct shared_slots *made = allocate(1, sizeof *made + count * sizeof *made->slots);
    made->outgrown = outgrown;
    made->mask = count - 1;
    return made;
}

void shared_table_init(struct shared_table *table)
{
    *table = (struct shared_table){.current = make_slots(1024, NULL)};
}

void shared_table_free(struct shared_table *table)
{
    for (struct shared_slots *slots = table->current, *older; slots; slots = older) {
        older = slots->outgrown;
        free(slots);
    }
}

static void place(struct shared_slots *in, uint64_t hash, void *pointer)
{
    size_t index = table_spread(hash);
    while (in->slots[index & in->mask].pointer)
        index++;
    struct shared_slot *slot = &in->slots[index & in->mask];
    slot->hash = hash;
    atomic_store_explicit(&slot->pointer, pointer, memory_order_release);
}

void shared_table_add(struct shared_table *table, uint64_t hash, void *pointer)
{
    struct shared_slots *slots = table->current;
    if (3 * ++table->count > 2 * slots->mask) {
        const struct shared_slots *old = slots;
        slots = make_slots(2 * (old->mask + 1), slots);
        for (size_t i = 0; i <= old->mask; i++)
            if (old->slots[i].pointer)
                place(slots, old->slots[i].hash, old->slots[i].pointer);
        table->current = slots;
    }
    place(slots, hash, pointer);
}
