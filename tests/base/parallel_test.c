#include "base/parallel.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>

enum {
    JOBS = 3,
};

struct meeting {
    pthread_barrier_t barrier;
    pthread_t threads[JOBS];
    int cpu_counts[JOBS];
};

static int usable_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 0;
}

static void meet(void *context, size_t job)
{
    struct meeting *meeting = context;
    pthread_barrier_wait(&meeting->barrier);
    meeting->threads[job] = pthread_self();
    meeting->cpu_counts[job] = usable_cpus();
}

Test(parallel, the_first_job_is_the_callers_and_no_thread_stays_pinned, .timeout = 60)
{
    int cpus = usable_cpus();
    struct meeting meeting;
    pthread_barrier_init(&meeting.barrier, NULL, JOBS);
    parallel_for(JOBS, JOBS, meet, &meeting);
    pthread_barrier_destroy(&meeting.barrier);
    cr_assert(pthread_equal(meeting.threads[0], pthread_self()));
    for (size_t job = 0; job < JOBS; job++)
        cr_assert_eq(meeting.cpu_counts[job], cpus);
}
