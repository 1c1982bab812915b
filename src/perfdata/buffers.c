#include "perfdata/buffers.h"

#include "base/numbers.h"

#include <sys/mman.h>

enum {
    BUFFERS_PER_SLAB = HUGE_PAGE_SIZE / CHUNK_BUFFER_SIZE,
    /* Packing costs time, so it starts above two rounds of perf's default buffers. */
    LEAST_RESIDENT_LIMIT = 40 << 20,
    RESIDENT_LIMIT_PER_CPU = 2 << 20,
    PACKING_LEVEL = 1,
};

/* Buffers come a huge page at a time, as faulting small pages in costs more than filling them. */
static void add_slab(struct buffer_store *store)
{
    uint8_t *data = allocate_huge_pages(HUGE_PAGE_SIZE);
    struct chunk *slab = allocate(BUFFERS_PER_SLAB, sizeof *slab);
    for (size_t i = 0; i < BUFFERS_PER_SLAB; i++) {
        slab[i].data = data + i * CHUNK_BUFFER_SIZE;
        slab[i].size = CHUNK_BUFFER_SIZE;
        array_push(&store->emptied, &slab[i]);
    }
    array_push(&store->slabs, slab);
}

struct chunk *buffer_take(struct buffer_store *store)
{
    if (store->spare.count)
        return store->spare.items[--store->spare.count];
    if (store->emptied.count == 0)
        add_slab(store);
    store->resident_bytes += CHUNK_BUFFER_SIZE;
    return store->emptied.items[--store->emptied.count];
}

static bool is_over_limit(const struct buffer_store *store)
{
    return store->resident_bytes > MAX(store->resident_limit, LEAST_RESIDENT_LIMIT);
}

static void drop_pages(struct buffer_store *store, const struct chunk *buffer)
{
    madvise(buffer->data, buffer->size, MADV_DONTNEED);
    store->resident_bytes -= buffer->size;
}

void buffer_give_back(struct buffer_store *store, struct chunk *buffer)
{
    buffer->is_open = false;
    if (is_over_limit(store)) {
        drop_pages(store, buffer);
        array_push(&store->emptied, buffer);
    } else {
        array_push(&store->spare, buffer);
    }
}

void buffer_set_aside(struct buffer_store *store, struct chunk *buffer, uint64_t cpus)
{
    store->resident_limit = cpus * RESIDENT_LIMIT_PER_CPU;
    if (buffer->is_open || store->spare.count || !is_over_limit(store))
        return;
    if (!store->packer) {
        store->packer = ZSTD_createCCtx();
        store->unpacker = ZSTD_createDCtx();
    }
    if (!store->packer || !store->unpacker)
        out_of_memory();
    size_t room = buffer->size / 2;
    void *packed = reallocate(NULL, room, 1);
    size_t size =
        ZSTD_compressCCtx(store->packer, packed, room, buffer->data, buffer->size, PACKING_LEVEL);
    if (ZSTD_isError(size)) { /* it does not shrink enough */
        free(packed);
        return;
    }
    buffer->packed = reallocate(packed, size, 1);
    buffer->packed_size = (uint32_t)size;
    drop_pages(store, buffer);
}

void buffer_unpack(struct buffer_store *store, struct chunk *buffer)
{
    if (ZSTD_decompressDCtx(store->unpacker, buffer->data, buffer->size, buffer->packed,
                            buffer->packed_size) != buffer->size)
        out_of_memory();
    free(buffer->packed);
    buffer->packed = NULL;
    store->resident_bytes += buffer->size;
}

void buffer_store_free(struct buffer_store *store)
{
    ARRAY_FOREACH(slab, &store->slabs) {
        for (size_t i = 0; i < BUFFERS_PER_SLAB; i++)
            free((*slab)[i].packed);
        free((*slab)->data);
        free(*slab);
    }
    array_free(&store->slabs);
    array_free(&store->spare);
    array_free(&store->emptied);
    ZSTD_freeCCtx(store->packer);
    ZSTD_freeDCtx(store->unpacker);
}
