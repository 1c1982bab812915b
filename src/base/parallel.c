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
    cpu_set_t cpus; /* that the caller may use */
};

static void run_jobs(struct job_queue *queue)
{
    for (size_t index; (index = atomic_fetch_add(&queue->next, 1)) < queue->count;)
        queue->job(queue->context, index);
}

/* Left alone, Linux often queues a new thread behind its busy parent until the next tick. */
static void start_on_another_cpu(struct job_queue *queue, pthread_attr_t *attributes)
{
    sched_getaffinity(0, sizeof queue->cpus, &queue->cpus);
    cpu_set_t others = queue->cpus;
    CPU_CLR((size_t)sched_getcpu(), &others);
    if (CPU_COUNT(&others))
        pthread_attr_setaffinity_np(attributes, sizeof others, &others);
}

static void *help(void *argument)
{
    struct job_queue *queue = argument;
    sched_setaffinity(0, sizeof queue->cpus, &queue->cpus);
    run_jobs(queue);
    return NULL;
}

void parallel_for(unsigned threads, size_t count, void (*job)(void *context, size_t index),
                  void *context)
{
    struct job_queue queue = {.job = job, .context = context, .count = count};
    ARRAY(pthread_t) helpers = {0};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    if (threads > 1 && count > 1)
        start_on_another_cpu(&queue, &attributes);
    /* A thread that cannot be started only leaves more jobs to the others. */
    for (size_t i = 1; i < threads && i < count; i++) {
        pthread_t helper;
        if (pthread_create(&helper, &attributes, help, &queue) == 0)
            array_push(&helpers, helper);
    }
    pthread_attr_destroy(&attributes);
    run_jobs(&queue);
    ARRAY_FOREACH(helper, &helpers)
        pthread_join(*helper, NULL);
    array_free(&helpers);
}
