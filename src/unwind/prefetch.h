/*
 * A walk waits on memory at every frame, and cannot know the next address before it has read this
 * one. But the thread's previous stack is a good guess: it ends at the same place, and its large
 * frames, of which only the ends are read, are likely to be there still.
 */
#pragma once

#include "base/numbers.h"
#include "unwind/frame.h"

enum {
    CACHE_LINE = 64,
    SMALLEST_SKIPPED_FRAME = 256,
    PREFETCH_WITHOUT_PRECEDENT = 512,
};

/* Always inlined, since a compiler may drop a call that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_range(struct region window,
                                                                 uint64_t from, uint64_t to)
{
    for (to = MIN(to, window.size); from < to; from += CACHE_LINE)
        __builtin_prefetch(window.data + from, 0,
                           0); /* read once: keep it out of the outer caches */
}

static inline __attribute__((always_inline)) void
prefetch_stack(struct region window, const struct frame *previous, size_t count)
{
    uint64_t from = 0;
    uint64_t to = PREFETCH_WITHOUT_PRECEDENT;
    for (const struct frame *frame = previous; frame < previous + count; frame++) {
        if (frame->cfa <= window.address)
            continue;
        to = frame->cfa - window.address;
        if (frame->cfa - frame->sp > SMALLEST_SKIPPED_FRAME && frame->sp >= window.address + from) {
            prefetch_range(window, from, frame->sp - window.address + CACHE_LINE / 2);
            from = to - MIN(to, 2 * sizeof(uint64_t));
        }
    }
    prefetch_range(window, from, to + CACHE_LINE - 1);
}
