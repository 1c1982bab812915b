#include "perfdata/group_read.h"

struct counter_key {
    uint64_t id;
    int64_t tid; /* an inherited counter has a value for each thread */
};

bool group_reads_next(struct group_reads *reads, const struct events *events,
                      struct sample_record *sample)
{
    uint64_t id;
    uint64_t value;
    while (counters_next(&reads->counters, &id, &value)) {
        const struct event_attr *attr =
            events->attrs.count == 1 ? events->attrs.items : events_find(events, id);
        if (!attr)
            continue;
        struct counter_key key = {id, attr->is_inherited ? sample->tid : 0};
        uint32_t index = intern(&reads->keys, &key, sizeof key);
        array_resize(&reads->last_values, interner_count(&reads->keys));
        uint64_t last = reads->last_values.items[index];
        reads->last_values.items[index] = value;
        if (value == last)
            continue;
        sample->event = events_index(events, attr);
        /* A counter starts again from zero when a thread's id is reused. */
        sample->period = value > last ? value - last : value;
        return true;
    }
    return false;
}

void group_reads_free(struct group_reads *reads)
{
    interner_free(&reads->keys);
    array_free(&reads->last_values);
}
