#include "base/parallel.h"

#include "base/array.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* The default follows `ulimit -s`, and can be too small for demangling a deeply nested name. */
enum {
    THREAD_STACK_SIZE = 8 * 1024 * 1024,
};

struct job_queue {
    void (*job)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *run_jobs(void *argument)
{
    struct job_queue *queue = argument;
    for (size_t index; (index = atomic_fetch_add(&queue->next, 1)) < queue->count;)
        queue->job(queue->context, index);
    return NULL;
}

/* Linux often queues a new thread behind its busy parent for a tick. Failing is harmless. */
static void move_to_another_cpu(pthread_t thread)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)sched_getcpu(), &others);
    pthread_setaffinity_np(thread, sizeof others, &others);
    pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

void parallel_for(unsigned threads, size_t count, void (*job)(void *context, size_t index),
                  void *context)
{
    if (count == 0)
        return;
    struct job_queue queue = {.job = job, .context = context, .count = count, .next = 1};
    ARRAY(pthread_t) helpers = {0};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    /* A thread that cannot be started only leaves more jobs to the others. */
    for (size_t i = 1; i < threads && i < count; i++) {
        pthread_t helper;
        if (pthread_create(&helper, &attributes, run_jobs, &queue) == 0) {
            move_to_another_cpu(helper);
            array_push(&helpers, helper);
        }
    }
    pthread_attr_destroy(&attributes);
    job(context, 0);
    run_jobs(&queue);
    ARRAY_FOREACH(helper, &helpers)
        pthread_join(*helper, NULL);
    array_free(&helpers);
}
