#include "base/arena.h"

#include "base/memory.h"
#include "base/numbers.h"

#include <string.h>

enum {
    ALIGNMENT = 8,
    SMALLEST_BLOCK = 1024,
    LARGEST_BLOCK = 1024 * 1024,
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    char bytes[];
};

static struct arena_block *take_block(struct arena *arena, size_t least)
{
    struct arena_block *block = arena->spare;
    if (block && block->size >= least) {
        arena->spare = block->older;
        memset(block->bytes, 0, block->size);
        return block;
    }
    size_t last_size = arena->newest ? arena->newest->size : 0;
    size_t size = MAX(least, MIN(2 * last_size + SMALLEST_BLOCK, (size_t)LARGEST_BLOCK));
    block = allocate(1, sizeof *block + size);
    block->size = size;
    return block;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->newest || size > arena->newest->size - arena->used) {
        struct arena_block *block = take_block(arena, size);
        block->older = arena->newest;
        arena->newest = block;
        arena->used = 0;
    }
    void *memory = arena->newest->bytes + arena->used;
    arena->used += size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_allocate(arena, size + 1);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_copy_string(struct arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string));
}

void arena_clear(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;
        arena->newest = block->older;
        block->older = arena->spare;
        arena->spare = block;
    }
}

void arena_free(struct arena *arena)
{
    arena_clear(arena);
    while (arena->spare) {
        struct arena_block *older = arena->spare->older;
        free(arena->spare);
        arena->spare = older;
    }
    *arena = (struct arena){0};
}
