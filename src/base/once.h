/*
 * Work that the first thread to need it does for all; unlike pthread_once it takes no callback:
 *
 *     if (once_begin(&once)) { ...; once_end(&once); }
 *
 * All zeroes is work not yet done. It needs no release.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct once {
    atomic_bool done;
    pthread_mutex_t lock;
};

/* True for the one caller that must do the work. The others wait until it is done. */
static inline bool once_begin(struct once *once)
{
    if (atomic_load_explicit(&once->done, memory_order_acquire))
        return false;
    pthread_mutex_lock(&once->lock);
    if (!atomic_load_explicit(&once->done, memory_order_relaxed))
        return true;
    pthread_mutex_unlock(&once->lock);
    return false;
}

static inline void once_end(struct once *once)
{
    atomic_store_explicit(&once->done, true, memory_order_release);
    pthread_mutex_unlock(&once->lock);
}
