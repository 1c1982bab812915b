/*
 * Memory that is freed all at once and never moves. All zeroes is an empty arena.
 * Not thread-safe.
 */
#pragma once

#include <stddef.h>

struct arena {
    struct arena_block *newest, *spare;
    size_t used; /* of the newest block */
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_allocate(struct arena *arena, size_t size) __attribute__((returns_nonnull));
/* A NUL follows the copy, so this also makes a string from a length. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_copy_string(struct arena *arena, const char *string);
/* Ends the life of all allocations, but keeps their memory for the next ones. */
void arena_clear(struct arena *arena);
void arena_free(struct arena *arena);
