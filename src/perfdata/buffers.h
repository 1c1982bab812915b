/*
 * The memory behind chunks that are not mapped. A stream cannot be read twice, so two whole rounds
 * must be kept, however large. Past a limit, buffers wait for their turn compressed: a thread's
 * stacks differ little. A buffer's address never changes. Not thread-safe.
 */
#pragma once

#include "base/array.h"
#include "perfdata/chunk.h"

#include <zstd.h>

enum {
    CHUNK_BUFFER_SIZE = 512 << 10,
};

/* All zeroes is an empty store. */
struct buffer_store {
    uint64_t resident_bytes, resident_limit;
    ARRAY(struct chunk *) slabs;   /* each an array of buffers that share an allocation */
    ARRAY(struct chunk *) spare;   /* resident */
    ARRAY(struct chunk *) emptied; /* not so */
    ZSTD_CCtx *packer;
    ZSTD_DCtx *unpacker;
};

struct chunk *buffer_take(struct buffer_store *store);
void buffer_give_back(struct buffer_store *store, struct chunk *buffer);

/* For a full buffer that waits. Unless it was opened before, its bytes may go until it is. */
void buffer_set_aside(struct buffer_store *store, struct chunk *buffer, uint64_t cpus);
void buffer_unpack(struct buffer_store *store, struct chunk *buffer);

/* From now on the chunk's bytes are there. */
static inline void chunk_open(struct buffer_store *store, struct chunk *chunk)
{
    if (chunk->is_open)
        return;
    chunk->is_open = true;
    if (chunk->packed)
        buffer_unpack(store, chunk);
}

void buffer_store_free(struct buffer_store *store);
