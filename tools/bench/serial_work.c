/*
 * Measures the work of a program that only one thread can do. Preload it into a run with several
 * threads. At the end it prints two times in seconds: that in which the program had a single thread
 * at work, and that for which its busiest mutex was held while it had more.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NEXT(function)                                                                             \
    ({                                                                                             \
        static __typeof__(function) *_Atomic next;                                                 \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #function);                                                    \
        atomic_load(&next);                                                                        \
    })

enum {
    MOST_MUTEXES = 1 << 14,
};

/* The mutex itself guards its times. */
struct mutex_use {
    _Alignas(64) pthread_mutex_t *_Atomic mutex;
    int64_t taken_at, held;
};

struct start {
    void *(*routine)(void *argument);
    void *argument;
};

static struct mutex_use uses[MOST_MUTEXES];
static atomic_int threads_at_work = 1;
static _Atomic int64_t alone; /* less the present time, while that lasts */

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void count_threads(int change)
{
    int before = atomic_fetch_add(&threads_at_work, change);
    if (before == 1)
        alone += now();
    else if (before + change == 1)
        alone -= now();
}

static struct mutex_use *use_of(pthread_mutex_t *mutex)
{
    for (size_t i = 0; i < MOST_MUTEXES; i++) {
        struct mutex_use *use = &uses[((uintptr_t)mutex / 8 + i) % MOST_MUTEXES];
        pthread_mutex_t *known = use->mutex;
        if ((!known && atomic_compare_exchange_strong(&use->mutex, &known, mutex)) ||
            known == mutex)
            return use;
    }
    abort();
}

static int note_taken(pthread_mutex_t *mutex, int status)
{
    if (status == 0)
        use_of(mutex)->taken_at = threads_at_work > 1 ? now() : 0;
    return status;
}

static void *run_counted(void *context)
{
    struct start start = *(struct start *)context;
    free(context);
    void *result = start.routine(start.argument);
    count_threads(-1);
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return note_taken(mutex, NEXT(pthread_mutex_lock)(mutex));
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return note_taken(mutex, NEXT(pthread_mutex_trylock)(mutex));
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    struct mutex_use *use = use_of(mutex);
    if (use->taken_at)
        use->held += now() - use->taken_at;
    return NEXT(pthread_mutex_unlock)(mutex);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                   void *(*routine)(void *argument), void *argument)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        abort();
    *start = (struct start){routine, argument};
    count_threads(1);
    return NEXT(pthread_create)(thread, attributes, run_counted, start);
}

int pthread_join(pthread_t thread, void **result)
{
    count_threads(-1);
    int status = NEXT(pthread_join)(thread, result);
    count_threads(1);
    return status;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

__attribute__((constructor)) static void begin(void)
{
    alone = -now();
}

__attribute__((destructor)) static void report(void)
{
    count_threads(1);
    int64_t held = 0;
    for (size_t i = 0; i < MOST_MUTEXES; i++)
        held = uses[i].held > held ? uses[i].held : held;
    fprintf(stderr, "%f %f\n", (double)alone / 1e9, (double)held / 1e9);
}
