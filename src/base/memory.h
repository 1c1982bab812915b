/* Allocation that cannot fail: out of memory ends the program with a message and status 2. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    CACHE_LINE = 64,
    SMALLEST_PAGE = 4096,
    HUGE_PAGE_SIZE = 2 << 20,
};

/* Zeroed memory for `count` items, to be given to free(). */
void *allocate(size_t count, size_t item_size) __attribute__((malloc, returns_nonnull));
void *reallocate(void *memory, size_t count, size_t item_size) __attribute__((returns_nonnull));
char *copy_string(const char *string) __attribute__((malloc, returns_nonnull));
char *format_string(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Zeroed, and starts a cache line. It is to be given to free(). */
void *allocate_lines(size_t size) __attribute__((malloc, returns_nonnull));

/* It is not zeroed, and is to be given to free(). */
void *allocate_huge_pages(size_t size) __attribute__((malloc, returns_nonnull));

/* For a library call whose only failure is a lack of memory. Ends by quick_exit(). */
_Noreturn void out_of_memory(void);
