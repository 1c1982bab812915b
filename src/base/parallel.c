#include "base/parallel.h"

#include "base/array.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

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
    /* The main thread's, since the caller may be in the middle of being moved itself. */
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)sched_getcpu(), &others);
    pthread_setaffinity_np(thread, sizeof others, &others);
    pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

void helpers_start(struct helpers *helpers, void *(*routine)(void *argument), void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_t helper;
    if (pthread_create(&helper, &attributes, routine, argument) == 0) {
        move_to_another_cpu(helper);
        array_push(helpers, helper);
    }
    pthread_attr_destroy(&attributes);
}

void helpers_join(struct helpers *helpers)
{
    ARRAY_FOREACH(helper, helpers)
        pthread_join(*helper, NULL);
    array_free(helpers);
}

void parallel_for(unsigned threads, size_t count, void (*job)(void *context, size_t index),
                  void *context)
{
    if (count == 0)
        return;
    struct job_queue queue = {.job = job, .context = context, .count = count, .next = 1};
    struct helpers helpers = {0};
    for (size_t i = 1; i < threads && i < count; i++)
        helpers_start(&helpers, run_jobs, &queue);
    job(context, 0);
    run_jobs(&queue);
    helpers_join(&helpers);
}
