#include "perfdata/transcript.h"

enum {
    MUCH_WAITING = 1 << 20,
};

static size_t room_for(const struct entry *entry)
{
    return (sizeof *entry + entry->size + 7) & ~(size_t)7;
}

static void add_entry(struct transcript *transcript, struct entry *entry, const struct bytes *parts,
                      size_t count)
{
    for (size_t i = 0; i < count; i++)
        entry->size += parts[i].size;
    struct text *queue = &transcript->incoming;
    pthread_mutex_lock(&transcript->lock);
    size_t end = queue->count + room_for(entry);
    array_reserve(queue, room_for(entry));
    text_append(queue, entry, sizeof *entry);
    for (size_t i = 0; i < count; i++)
        text_append(queue, parts[i].data, parts[i].size);
    queue->count = end;
    pthread_mutex_unlock(&transcript->lock);
    if (end > MUCH_WAITING && entry->kind == ENTRY_RECORD)
        transcript->relieve(transcript->context);
}

void transcript_add_event(struct transcript *transcript, struct cursor attr, struct cursor ids)
{
    struct bytes parts[] = {{attr.next, attr.left}, {ids.next, ids.left - ids.left % 8}};
    add_entry(transcript, &(struct entry){.kind = ENTRY_EVENT, .split = (uint32_t)attr.left}, parts,
              COUNT_OF(parts));
}

void transcript_add_feature(struct transcript *transcript, uint64_t feature, struct cursor content)
{
    add_entry(transcript, &(struct entry){.kind = ENTRY_FEATURE, .number = feature},
              &(struct bytes){content.next, content.left}, 1);
}

void transcript_add_record(struct transcript *transcript, struct bytes record)
{
    add_entry(transcript, &(struct entry){.kind = ENTRY_RECORD}, &record, 1);
}

static struct bytes between(const uint8_t *start, const uint8_t *end)
{
    return (struct bytes){start, (size_t)(end - start)};
}

void transcript_add_sample(struct transcript *transcript, const struct events *events,
                           const struct raw_record *record, uint64_t number)
{
    const struct event_attr *attr = events_owner(events, record);
    struct sample_layout at;
    if (number < transcript->samples_seen || !sample_locate(events, attr, record, &at))
        return;
    transcript->samples_seen = number + 1;
    bool has_dump = attr->sample_type & PERF_SAMPLE_STACK_USER;
    bool has_chain = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
    struct bytes parts[] = {
        between(record->data, at.chain),
        between(at.chain_end, has_dump ? at.user_state : at.user_state_end),
        between(at.user_state_end, at.end),
        between(has_chain ? at.chain + 8 : at.chain, at.chain_end),
    };
    struct entry entry = {
        .kind = ENTRY_SAMPLE,
        .has_chain = has_dump || has_chain,
        .split = (uint32_t)parts[0].size,
        .chain_size = (uint32_t)parts[3].size,
        .number = number,
    };
    add_entry(transcript, &entry, parts, COUNT_OF(parts));
}

static const struct entry *first_entry(const struct transcript *transcript)
{
    return (const void *)(transcript->outgoing.items + transcript->taken);
}

const struct entry *transcript_peek(struct transcript *transcript)
{
    if (transcript->taken == transcript->outgoing.count) {
        struct text spent = transcript->outgoing;
        spent.count = transcript->taken = 0;
        pthread_mutex_lock(&transcript->lock);
        transcript->outgoing = transcript->incoming;
        transcript->incoming = spent;
        pthread_mutex_unlock(&transcript->lock);
    }
    return transcript->outgoing.count ? first_entry(transcript) : NULL;
}

void transcript_pop(struct transcript *transcript)
{
    transcript->taken += room_for(first_entry(transcript));
}

void transcript_free(struct transcript *transcript)
{
    array_free(&transcript->incoming);
    array_free(&transcript->outgoing);
    pthread_mutex_destroy(&transcript->lock);
}
