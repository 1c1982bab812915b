#include "perfdata/deferred.h"

#include "perfdata/sample.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
    WAITING_BYTES_MAX = 64 << 20,
};

struct waiting_sample {
    struct waiting_sample *next;
    struct record record;
    uint64_t cookie;
    uint64_t kernel_chain[]; /* record.sample.chain.count entries, in the host's byte order */
    /* The sample's fields follow. */
};

static size_t size_of_waiting(size_t chain_count, struct bytes fields)
{
    return sizeof(struct waiting_sample) + 8 * chain_count + fields.size;
}

static void append(struct waiting_list *list, struct waiting_list tail)
{
    if (list->first)
        list->last->next = tail.first;
    else
        list->first = tail.first;
    list->last = tail.last;
}

static void copy_words(uint64_t *copy, struct words words)
{
    for (size_t i = 0; i < words.count; i++)
        copy[i] = words_get(words, i);
}

bool deferred_hold(struct deferred *deferred, const struct record *record)
{
    struct words chain = record->sample.chain;
    if (chain.count < 2 || words_get(chain, chain.count - 2) != CONTEXT_USER_DEFERRED)
        return false;
    uint64_t cookie = words_get(chain, chain.count - 1);
    chain.count -= 2;
    struct bytes fields = record->sample.fields;
    struct waiting_sample *waiting = allocate(1, size_of_waiting(chain.count, fields));
    if (fields.size)
        memcpy(waiting->kernel_chain + chain.count, fields.data, fields.size);
    waiting->cookie = cookie;
    copy_words(waiting->kernel_chain, chain);
    waiting->record = *record;
    /* Only the chain and fields are kept; perf never defers when it dumps stacks. */
    struct sample_record *sample = &waiting->record.sample;
    sample->chain.count = chain.count;
    sample->abi = SAMPLE_ABI_NONE;
    sample->registers = (struct words){0};
    sample->stack = (struct bytes){0};
    sample->stack_capacity = 0;

    struct table_slot *slot = table_find_or_add(&deferred->by_thread, (uint32_t)sample->tid);
    if (!slot->pointer)
        slot->pointer = allocate(1, sizeof(struct waiting_list));
    append(slot->pointer, (struct waiting_list){waiting, waiting});
    deferred->waiting_bytes += size_of_waiting(chain.count, fields);
    if (deferred->waiting_bytes > WAITING_BYTES_MAX)
        deferred_give_up_all(deferred);
    return true;
}

static void make_ready(struct deferred *deferred, struct waiting_list *list)
{
    append(&deferred->ready, *list);
    free(list);
    deferred->user_chain = (struct words){0};
}

void deferred_give_up_thread(struct deferred *deferred, int32_t tid)
{
    struct table_slot *slot = table_find(&deferred->by_thread, (uint32_t)tid);
    if (!slot)
        return;
    make_ready(deferred, slot->pointer);
    table_remove(&deferred->by_thread, slot);
}

void deferred_give_up_all(struct deferred *deferred)
{
    TABLE_FOREACH(slot, &deferred->by_thread) {
        make_ready(deferred, slot->pointer);
    }
    table_free(&deferred->by_thread);
}

bool deferred_resolve(struct deferred *deferred, const struct raw_record *record, uint64_t layout)
{
    struct cursor body = raw_record_body(record);
    uint64_t cookie = cursor_u64(&body);
    struct words chain = take_chain(&body);
    int32_t tid = -1;
    if (layout & PERF_SAMPLE_TID) {
        cursor_take(&body, 4); /* the trailer starts with the pid */
        tid = (int32_t)cursor_u32(&body);
    }
    if (body.failed)
        return false;
    /* Samples with an earlier cookie go too, as their user part was lost. */
    deferred_give_up_thread(deferred, tid);
    deferred->cookie = cookie;
    deferred->user_chain = chain;
    return true;
}

static uint64_t *output_room(struct deferred *deferred, struct chunk_pool *pool, size_t count)
{
    if (!deferred->output || 8 * count > CHUNK_BUFFER_SIZE - deferred->output_used) {
        chunk_let_go(pool, deferred->output);
        deferred->output = chunk_take_buffer(pool);
        deferred->output_used = 0;
    }
    void *room = deferred->output->data + deferred->output_used;
    deferred->output_used += 8 * count;
    chunk_lend(pool, deferred->output);
    return room;
}

void deferred_take_ready(struct deferred *deferred, struct chunk_pool *pool, struct record *record)
{
    struct waiting_sample *waiting = deferred->ready.first;
    deferred->ready.first = waiting->next;
    *record = waiting->record;
    uint32_t count = record->sample.chain.count;
    struct bytes *fields = &record->sample.fields;
    deferred->waiting_bytes -= size_of_waiting(count, *fields);
    if (fields->size)
        fields->data = memcpy(output_room(deferred, pool, (fields->size + 7) / 8),
                              waiting->kernel_chain + count, fields->size);

    struct words user =
        waiting->cookie == deferred->cookie ? deferred->user_chain : (struct words){0};
    uint64_t *chain = output_room(deferred, pool, (size_t)count + 1 + user.count);
    memcpy(chain, waiting->kernel_chain, 8 * (size_t)count);
    if (user.count && words_get(user, 0) != (uint64_t)PERF_CONTEXT_USER)
        chain[count++] = (uint64_t)PERF_CONTEXT_USER;
    copy_words(chain + count, user);
    record->sample.chain = (struct words){(const uint8_t *)chain, count + user.count, false};
    free(waiting);
}

void deferred_free(struct deferred *deferred)
{
    deferred_give_up_all(deferred);
    while (deferred->ready.first) {
        struct waiting_sample *waiting = deferred->ready.first;
        deferred->ready.first = waiting->next;
        free(waiting);
    }
}
