/*
 * Keeps memory flat. Input lives in chunks: windows on a mapped file, or buffers filled from a pipe
 * or by decompression. A chunk is given back once nothing in the reader holds it and the caller has
 * released the last sample in it. A buffer is then reused; a window's pages are dropped.
 */
#pragma once

#include "perfdata/buffers.h"
#include "perfdata/paging.h"

enum {
    /* Pages read further ahead than this are faulted in twice rather than kept. */
    RESIDENT_LOOKAHEAD = 10 << 20,
    IDLE_RANGES = 6,
};

/* Adjacent windows on one file. */
struct window_range {
    const struct chunk *first, *last;
};

/* All zeroes is an empty pool. */
struct chunk_pool {
    uint64_t mark;     /* samples yielded */
    uint64_t batched;  /* samples in batches that have ended */
    uint64_t released; /* samples that the caller is done with */
    uint64_t held_buffer_bytes, held_window_bytes;
    struct buffer_store buffers;
    ARRAY(struct chunk *) awaiting_release;
    /* So many bytes of windows may stay resident while idle, to be dropped in fewer calls. */
    uint64_t slack;
    struct window_range idle[IDLE_RANGES];
    size_t idle_count;
    struct paging paging; /* put off */
};

/* The windows on one mapped file. */
struct windows {
    struct chunk *items; /* with an unused one at each end, so that all have neighbours */
    unsigned size_bits;
};

struct windows windows_over(struct bytes mapping, unsigned size_bits);
void windows_free(struct windows *windows);

static inline struct chunk *window_at(const struct windows *windows, uint64_t offset)
{
    return &windows->items[1 + (offset >> windows->size_bits)];
}

/* A buffer of CHUNK_BUFFER_SIZE bytes, held once. */
struct chunk *chunk_take_buffer(struct chunk_pool *pool);
void chunk_hold(struct chunk_pool *pool, struct chunk *chunk);
/* `chunk` may be NULL. */
void chunk_let_go(struct chunk_pool *pool, struct chunk *chunk);
/* Lets go after reading ahead through it; far ahead, a window's pages go until they are needed. */
void chunk_pass(struct chunk_pool *pool, struct chunk *chunk);

/* A sample that points into the chunk is being yielded. */
static inline void chunk_lend(struct chunk_pool *pool, struct chunk *chunk)
{
    chunk->needed_until = ++pool->mark;
}

struct loan chunk_pool_end_batch(struct chunk_pool *pool, uint64_t input_size);
void chunk_pool_release(struct chunk_pool *pool, uint64_t mark, bool input_has_ended);
void chunk_pool_free(struct chunk_pool *pool);
