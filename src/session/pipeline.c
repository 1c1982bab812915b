#include "session/pipeline.h"

#include "base/parallel.h"

#include <pthread.h>

enum {
    /* How far the others may run ahead while one worker waits for a file or for the sink. */
    BATCHES_PER_WORKER = 3,
    /* About as long as reading a batch takes, which is less than a sleep and a wake-up. */
    TRIES_BEFORE_SLEEPING = 10000,
};

/* A place in the queue. It belongs to one worker, so that its batch stays in that core's cache. */
struct slot {
    struct batch batch;
    struct loan loan;
    bool in_use; /* until it is delivered */
    bool unwound;
    char gap[CACHE_LINE];
};

/* Batch n is at queue[n % slot_count]. */
struct pipeline {
    struct feed *feed;
    struct site_cache *caches;
    struct walk_trace *trace;
    struct sample_sink *sink;
    struct slot *slots;
    size_t slot_count;

    pthread_mutex_t feed_lock; /* guards the feed and its address spaces' reference counts */

    pthread_mutex_t order_lock; /* guards the slots' flags and the rest; taken after feed_lock */
    pthread_cond_t delivery;
    struct slot **queue;
    uint64_t started, delivered;
    struct loan delivered_loan; /* of the last batch delivered */
    bool delivering, sink_is_done;
};

static struct slot **queue_entry(struct pipeline *pipeline, uint64_t number)
{
    return &pipeline->queue[number % pipeline->slot_count];
}

/* A sink that needs no order keeps no batch waiting, so each worker then reuses a single one. */
static struct batch *batch_of(struct pipeline *pipeline, struct slot *slot)
{
    if (!pipeline->sink->take)
        slot -= (slot - pipeline->slots) % BATCHES_PER_WORKER;
    return &slot->batch;
}

static struct slot *wait_for_slot(struct pipeline *pipeline, size_t worker)
{
    struct slot *first = &pipeline->slots[worker * BATCHES_PER_WORKER];
    struct slot *slot = first;
    pthread_mutex_lock(&pipeline->order_lock);
    while (slot->in_use) {
        if (++slot == first + BATCHES_PER_WORKER) {
            pthread_cond_wait(&pipeline->delivery, &pipeline->order_lock);
            slot = first;
        }
    }
    pthread_mutex_unlock(&pipeline->order_lock);
    return slot;
}

/* Gives back what the delivered batches held, and queues the slot unless the feed has ended. */
static bool start_batch(struct pipeline *pipeline, struct slot *slot)
{
    struct feed *feed = pipeline->feed;
    pthread_mutex_lock(&pipeline->order_lock);
    struct loan delivered = pipeline->delivered_loan;
    feed->ended |= pipeline->sink_is_done;
    if (!feed->ended) {
        slot->in_use = true;
        *queue_entry(pipeline, pipeline->started++) = slot;
    }
    pthread_mutex_unlock(&pipeline->order_lock);
    recording_release(feed->recording, &delivered);
    return !feed->ended;
}

static void lock_feed(struct pipeline *pipeline)
{
    for (unsigned tries = 0; tries < TRIES_BEFORE_SLEEPING; tries++)
        if (pthread_mutex_trylock(&pipeline->feed_lock) == 0)
            return;
    pthread_mutex_lock(&pipeline->feed_lock);
}

static struct slot *read_next(struct pipeline *pipeline, size_t worker)
{
    struct slot *slot = wait_for_slot(pipeline, worker);
    lock_feed(pipeline);
    bool started = start_batch(pipeline, slot);
    if (started) {
        batch_clear(batch_of(pipeline, slot));
        feed_batch(pipeline->feed, batch_of(pipeline, slot));
    }
    slot->loan = recording_end_batch(pipeline->feed->recording);
    pthread_mutex_unlock(&pipeline->feed_lock);
    loan_prepare(&slot->loan);
    return started ? slot : NULL;
}

static struct slot *next_to_deliver(struct pipeline *pipeline)
{
    if (pipeline->delivering || pipeline->delivered == pipeline->started)
        return NULL;
    struct slot *slot = *queue_entry(pipeline, pipeline->delivered);
    return slot->unwound ? slot : NULL;
}

/* If another worker is delivering, it will come to this slot too. */
static void deliver(struct pipeline *pipeline, struct slot *finished)
{
    pthread_mutex_lock(&pipeline->order_lock);
    finished->unwound = true;
    for (struct slot *slot; (slot = next_to_deliver(pipeline));) {
        bool done = pipeline->sink_is_done;
        pipeline->delivering = true;
        pthread_mutex_unlock(&pipeline->order_lock);

        const struct batch *batch = &slot->batch;
        if (!done && pipeline->sink->take)
            done =
                !pipeline->sink->take(pipeline->sink, batch->samples.items, batch->samples.count);

        pthread_mutex_lock(&pipeline->order_lock);
        pipeline->sink_is_done = done;
        pipeline->delivering = false;
        pipeline->delivered++;
        pipeline->delivered_loan = slot->loan;
        slot->unwound = false;
        slot->in_use = false;
        pthread_cond_broadcast(&pipeline->delivery);
    }
    pthread_mutex_unlock(&pipeline->order_lock);
}

static void work(void *context, size_t worker)
{
    struct pipeline *pipeline = context;
    /* On the worker's own stack, it shares no cache line with another's. */
    struct unwinder unwinder = {
        .worker = worker,
        .sites = pipeline->caches[worker],
        .options = pipeline->feed->options,
        .trace = pipeline->trace,
    };
    for (struct slot *slot; (slot = read_next(pipeline, worker));) {
        batch_unwind(batch_of(pipeline, slot), &unwinder, pipeline->sink);
        deliver(pipeline, slot);
    }
    pipeline->caches[worker] = unwinder.sites;
}

void pipeline_run(struct feed *feed, struct site_cache *caches, unsigned workers,
                  struct walk_trace *trace, struct sample_sink *sink)
{
    struct pipeline pipeline = {
        .feed = feed,
        .caches = caches,
        .trace = trace,
        .sink = sink,
        .slot_count = (size_t)BATCHES_PER_WORKER * workers,
        .feed_lock = PTHREAD_MUTEX_INITIALIZER,
        .order_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .delivery = PTHREAD_COND_INITIALIZER,
    };
    pipeline.slots = allocate(pipeline.slot_count, sizeof(struct slot));
    pipeline.queue = allocate(pipeline.slot_count, sizeof(struct slot *));
    parallel_for(workers, workers, work, &pipeline);
    recording_release(feed->recording, &pipeline.delivered_loan);
    for (size_t i = 0; i < pipeline.slot_count; i++)
        batch_free(&pipeline.slots[i].batch);
    free(pipeline.queue);
    free(pipeline.slots);
}
