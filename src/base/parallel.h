/* Spreads independent jobs over threads. */
#pragma once

#include <pthread.h>
#include <stddef.h>

/* The threads that one thread has started. All zeroes is none. */
struct helpers {
    pthread_t *items;
    size_t count, capacity;
};

/* Runs the routine on a new thread, unless none can be started. So others must do without it. */
void helpers_start(struct helpers *helpers, void *(*routine)(void *argument), void *argument);
/* Waits for them all, and leaves none. */
void helpers_join(struct helpers *helpers);

/*
 * Calls job(context, i) once for each i below `count`, handing them out in order, on at most
 * `threads` threads. Job 0 runs on the caller's. Returns when all are done.
 */
void parallel_for(unsigned threads, size_t count, void (*job)(void *context, size_t index),
                  void *context);
