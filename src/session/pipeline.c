#include "session/pipeline.h"

#include "base/parallel.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    /* How far the others may run ahead while one worker waits for a file or for the sink. */
    BATCHES_PER_WORKER = 3,
    /* About as long as reading a batch takes, which is less than a sleep and a wake-up. */
    TRIES_BEFORE_SLEEPING = 200,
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

    unsigned most_workers;
    atomic_uint workers_at_work; /* they take their numbers from this */
    atomic_uint waiting_for_feed, waiting_for_slot;

    /* Guards `workers_called`, the feed, and its address spaces' reference counts. */
    pthread_mutex_t feed_lock;
    unsigned workers_called;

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
            pipeline->waiting_for_slot++;
            pthread_cond_wait(&pipeline->delivery, &pipeline->order_lock);
            pipeline->waiting_for_slot--;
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

/* Only the first to wait stays awake, since the others' turns are further off. */
static void lock_feed(struct pipeline *pipeline)
{
    bool is_next = pipeline->waiting_for_feed++ == 0;
    unsigned tries = is_next ? TRIES_BEFORE_SLEEPING : 0;
    for (; tries && pthread_mutex_trylock(&pipeline->feed_lock); tries--)
        sched_yield();
    if (!tries)
        pthread_mutex_lock(&pipeline->feed_lock);
    pipeline->waiting_for_feed--;
}

/*
 * One more worker helps only if none of the others is waiting. So their number follows the
 * length of the input and the work that it takes, and not only the number of cores.
 */
static bool wants_another_worker(const struct pipeline *pipeline)
{
    return pipeline->workers_called < pipeline->most_workers && !pipeline->feed->ended &&
           pipeline->workers_called == pipeline->workers_at_work && !pipeline->waiting_for_feed &&
           !pipeline->waiting_for_slot;
}

static void *work(void *context);

static struct slot *read_next(struct pipeline *pipeline, size_t worker, struct helpers *helpers)
{
    struct slot *slot = wait_for_slot(pipeline, worker);
    lock_feed(pipeline);
    bool started = start_batch(pipeline, slot);
    if (started) {
        batch_clear(batch_of(pipeline, slot));
        feed_batch(pipeline->feed, batch_of(pipeline, slot), pipeline->workers_called);
    }
    slot->loan = recording_end_batch(pipeline->feed->recording);
    bool calls_another = wants_another_worker(pipeline);
    pipeline->workers_called += calls_another;
    pthread_mutex_unlock(&pipeline->feed_lock);
    if (calls_another)
        helpers_start(helpers, work, pipeline);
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

static void *work(void *context)
{
    struct pipeline *pipeline = context;
    size_t worker = pipeline->workers_at_work++;
    struct helpers helpers = {0};
    /* On the worker's own stack, it shares no cache line with another's. */
    struct unwinder unwinder = {
        .worker = worker,
        .sites = pipeline->caches[worker],
        .options = pipeline->feed->options,
        .trace = pipeline->trace,
    };
    for (struct slot *slot; (slot = read_next(pipeline, worker, &helpers));) {
        batch_unwind(batch_of(pipeline, slot), &unwinder, pipeline->sink);
        deliver(pipeline, slot);
    }
    pipeline->caches[worker] = unwinder.sites;
    unwinder_free(&unwinder);
    helpers_join(&helpers);
    return NULL;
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
        .most_workers = workers,
        .workers_called = 1,
        .feed_lock = PTHREAD_MUTEX_INITIALIZER,
        .order_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .delivery = PTHREAD_COND_INITIALIZER,
    };
    pipeline.slots = allocate(pipeline.slot_count, sizeof(struct slot));
    pipeline.queue = allocate(pipeline.slot_count, sizeof(struct slot *));
    work(&pipeline);
    recording_release(feed->recording, &pipeline.delivered_loan);
    for (size_t i = 0; i < pipeline.slot_count; i++)
        batch_free(&pipeline.slots[i].batch);
    free(pipeline.queue);
    free(pipeline.slots);
}
