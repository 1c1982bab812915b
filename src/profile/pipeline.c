#include "profile/pipeline.h"

#include "base/parallel.h"

#include <pthread.h>

/* How far the others may run ahead while one worker waits for a file or for the sink. */
enum {
    BATCHES_PER_WORKER = 3,
};

/* A batch stays with one worker, and so in one core's cache. */
struct slot {
    struct batch batch;
    bool in_use; /* until it is delivered */
    bool unwound;
};

/* Batch n is at queue[n % slot_count], and cleared <= delivered <= started. */
struct pipeline {
    struct feed *feed;
    struct site_cache *caches;
    struct walk_trace *trace;
    struct sample_sink *sink;
    struct slot *slots;
    size_t slot_count;

    pthread_mutex_t feed_lock; /* guards the feed and `cleared` */
    uint64_t cleared;

    pthread_mutex_t order_lock; /* guards the slots' flags and the rest; taken after feed_lock */
    pthread_cond_t delivery;
    struct slot **queue;
    uint64_t started, delivered;
    bool delivering, sink_is_done;
};

static struct slot **queue_entry(struct pipeline *pipeline, uint64_t number)
{
    return &pipeline->queue[number % pipeline->slot_count];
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
    pthread_mutex_lock(&pipeline->order_lock);
    uint64_t delivered = pipeline->delivered;
    pipeline->feed->ended |= pipeline->sink_is_done;
    pthread_mutex_unlock(&pipeline->order_lock);

    for (; pipeline->cleared < delivered; pipeline->cleared++) {
        struct batch *batch = &(*queue_entry(pipeline, pipeline->cleared))->batch;
        batch_clear(batch);
        recording_release(pipeline->feed->recording, batch->mark);
    }
    if (pipeline->feed->ended)
        return false;
    pthread_mutex_lock(&pipeline->order_lock);
    slot->in_use = true;
    *queue_entry(pipeline, pipeline->started++) = slot;
    pthread_mutex_unlock(&pipeline->order_lock);
    return true;
}

static struct slot *read_next(struct pipeline *pipeline, size_t worker)
{
    struct slot *slot = wait_for_slot(pipeline, worker);
    pthread_mutex_lock(&pipeline->feed_lock);
    bool started = start_batch(pipeline, slot);
    if (started)
        feed_batch(pipeline->feed, &slot->batch);
    struct paging paging = recording_take_paging(pipeline->feed->recording);
    pthread_mutex_unlock(&pipeline->feed_lock);
    paging_do(&paging);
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
        slot->unwound = false;
        slot->in_use = false;
        pthread_cond_broadcast(&pipeline->delivery);
    }
    pthread_mutex_unlock(&pipeline->order_lock);
}

static void work(void *context, size_t worker)
{
    struct pipeline *pipeline = context;
    struct sample_sink *sink = pipeline->sink;
    const struct session_options *options = pipeline->feed->options;
    /* A copy on the worker's own stack shares no cache line with another's. */
    struct site_cache sites = pipeline->caches[worker];
    for (struct slot *slot; (slot = read_next(pipeline, worker));) {
        batch_unwind(&slot->batch, &sites, options, pipeline->trace);
        sink->take_unordered(sink, worker, slot->batch.samples.items, slot->batch.samples.count);
        deliver(pipeline, slot);
    }
    pipeline->caches[worker] = sites;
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
        .feed_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .order_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .delivery = PTHREAD_COND_INITIALIZER,
    };
    pipeline.slots = allocate(pipeline.slot_count, sizeof(struct slot));
    pipeline.queue = allocate(pipeline.slot_count, sizeof(struct slot *));
    parallel_for(workers, workers, work, &pipeline);
    for (size_t i = 0; i < pipeline.slot_count; i++)
        batch_free(&pipeline.slots[i].batch);
    free(pipeline.queue);
    free(pipeline.slots);
}
