#include "profile/pipeline.h"

#include "base/parallel.h"

#include <pthread.h>

/* How far the others may run ahead while one worker waits for a file or for the sink. */
enum {
    BATCHES_PER_WORKER = 3,
};

struct slot {
    struct batch batch;
    bool unwound;
};

/* Batch n lives in slot n % slot_count, and cleared <= delivered <= started. */
struct pipeline {
    struct feed *feed;
    struct site_cache *caches;
    struct walk_trace *trace;
    struct sample_sink *sink;
    struct slot *slots;
    size_t slot_count;

    pthread_mutex_t feed_lock; /* guards the feed, and the next two */
    uint64_t started, cleared;

    pthread_mutex_t order_lock; /* guards `unwound` and the rest; taken after feed_lock */
    pthread_cond_t delivery;
    uint64_t delivered;
    bool delivering, sink_is_done;
};

static struct slot *slot_of(struct pipeline *pipeline, uint64_t number)
{
    return &pipeline->slots[number % pipeline->slot_count];
}

/* Waits for a free slot, and gives back what the delivered batches held. */
static void make_room(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->order_lock);
    while (pipeline->started - pipeline->delivered == pipeline->slot_count)
        pthread_cond_wait(&pipeline->delivery, &pipeline->order_lock);
    uint64_t delivered = pipeline->delivered;
    pipeline->feed->ended |= pipeline->sink_is_done;
    pthread_mutex_unlock(&pipeline->order_lock);

    for (; pipeline->cleared < delivered; pipeline->cleared++) {
        struct batch *batch = &slot_of(pipeline, pipeline->cleared)->batch;
        batch_clear(batch);
        recording_release(pipeline->feed->recording, batch->mark);
    }
}

static struct slot *read_next(struct pipeline *pipeline)
{
    struct slot *slot = NULL;
    pthread_mutex_lock(&pipeline->feed_lock);
    make_room(pipeline);
    if (!pipeline->feed->ended) {
        slot = slot_of(pipeline, pipeline->started++);
        feed_batch(pipeline->feed, &slot->batch);
    }
    pthread_mutex_unlock(&pipeline->feed_lock);
    return slot;
}

/* If another worker is delivering, it will come to this slot too. */
static void deliver(struct pipeline *pipeline, struct slot *finished)
{
    pthread_mutex_lock(&pipeline->order_lock);
    finished->unwound = true;
    while (!pipeline->delivering && slot_of(pipeline, pipeline->delivered)->unwound) {
        struct slot *slot = slot_of(pipeline, pipeline->delivered);
        bool done = pipeline->sink_is_done;
        pipeline->delivering = true;
        pthread_mutex_unlock(&pipeline->order_lock);

        const struct batch *batch = &slot->batch;
        done = done ||
               !pipeline->sink->take(pipeline->sink, batch->samples.items, batch->samples.count);

        pthread_mutex_lock(&pipeline->order_lock);
        pipeline->sink_is_done = done;
        pipeline->delivering = false;
        pipeline->delivered++;
        slot->unwound = false;
        pthread_cond_signal(&pipeline->delivery);
    }
    pthread_mutex_unlock(&pipeline->order_lock);
}

static void work(void *context, size_t worker)
{
    struct pipeline *pipeline = context;
    for (struct slot *slot; (slot = read_next(pipeline));) {
        batch_unwind(&slot->batch, &pipeline->caches[worker], pipeline->feed->options,
                     pipeline->trace);
        deliver(pipeline, slot);
    }
}

void pipeline_run(struct feed *feed, struct site_cache *caches, unsigned workers,
                  struct walk_trace *trace, struct sample_sink *sink)
{
    struct pipeline pipeline = {
        .feed = feed,
        .caches = caches,
        .trace = trace,
        .sink = sink,
        .slot_count = 1 + (size_t)BATCHES_PER_WORKER * (workers - 1),
        .feed_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .order_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .delivery = PTHREAD_COND_INITIALIZER,
    };
    pipeline.slots = allocate(pipeline.slot_count, sizeof *pipeline.slots);
    parallel_for(workers, workers, work, &pipeline);
    for (size_t i = 0; i < pipeline.slot_count; i++)
        batch_free(&pipeline.slots[i].batch);
    free(pipeline.slots);
}
