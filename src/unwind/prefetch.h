/*
 * A walk waits on memory at every frame, and cannot know the next address before it has read this
 * one. But the thread's previous stack is a good guess: it ends at the same place, and its large
 * frames, of which only the ends are read, are likely to be there still.
 */
#pragma once

#include "base/numbers.h"
#include "process/machine.h"
#include "unwind/frame.h"

enum {
    SMALLEST_SKIPPED_FRAME = 256,
    PREFETCH_WITHOUT_PRECEDENT = 512,
    MOST_SKIPPED_FRAMES = 15,
};

/* What a walk read of its stack, in run-time addresses. All zeroes is no precedent. */
struct stack_shape {
    struct address_range skipped[MOST_SKIPPED_FRAMES]; /* lowest first */
    size_t skipped_count;
    uint64_t end;
};

static inline void note_stack_shape(struct stack_shape *shape, const struct frame *frames,
                                    size_t count)
{
    size_t skipped = 0;
    uint64_t end = 0;
    for (const struct frame *frame = frames; frame < frames + count; frame++) {
        if (!frame->cfa)
            continue;
        end = frame->cfa;
        if (end - frame->sp > SMALLEST_SKIPPED_FRAME && skipped < MOST_SKIPPED_FRAMES)
            shape->skipped[skipped++] =
                (struct address_range){frame->sp + CACHE_LINE / 2, end - CACHE_LINE};
    }
    shape->skipped_count = skipped;
    shape->end = end;
}

/* Always inlined, since a compiler may drop a call that only prefetches. */
static inline __attribute__((always_inline)) void prefetch_range(struct region window,
                                                                 uint64_t from, uint64_t to)
{
    /* Read once, so kept out of the outer caches. */
    for (to = MIN(to, window.size); from < to; from += CACHE_LINE)
        __builtin_prefetch(window.data + from, 0, 0);
}

static inline __attribute__((always_inline)) void prefetch_stack(struct region window,
                                                                 const struct stack_shape *previous)
{
    uint64_t from = 0;
    for (size_t i = 0; i < previous->skipped_count; i++) {
        struct address_range skipped = previous->skipped[i];
        if (skipped.start > window.address + from) {
            prefetch_range(window, from, skipped.start - window.address);
            from = skipped.end - window.address;
        }
    }
    uint64_t end = previous->end > window.address ? previous->end - window.address
                                                  : PREFETCH_WITHOUT_PRECEDENT;
    prefetch_range(window, from, end + CACHE_LINE - 1);
}
