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
    char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->newest || size > arena->size - arena->used) {
        size_t doubled = MIN(2 * arena->size + SMALLEST_BLOCK, (size_t)LARGEST_BLOCK);
        arena->size = MAX(size, doubled);
        arena->used = 0;
        struct arena_block *block = allocate(1, sizeof *block + arena->size);
        block->older = arena->newest;
        arena->newest = block;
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

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct arena){0};
}
