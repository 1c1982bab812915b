/*
 * A growable array of any type. All zeroes is an empty array. Growth moves the items, so keep
 * indices and not pointers. The macros evaluate the array argument more than once.
 */
#pragma once

#include "base/memory.h"

#include <string.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_FOREACH(item, array)                                                                 \
    for (__typeof__(*(array)->items) *item = (array)->items;                                       \
         item && item < (array)->items + (array)->count; item++)

/* Makes room for `extra` more items. */
#define array_reserve(array, extra)                                                                \
    ((array)->items = array_with_room((array)->items, (array)->count + (extra),                    \
                                      &(array)->capacity, sizeof *(array)->items))

/* Appends a value, which may be a compound literal. */
#define array_push(array, ...)                                                                     \
    (array_reserve(array, 1), (array)->items[(array)->count] = (__VA_ARGS__),                      \
     (void)(array)->count++)

/* Sets the count; added items are zeroed. */
#define array_resize(array, new_count)                                                             \
    ((array)->items = array_resized((array)->items, &(array)->count, new_count,                    \
                                    &(array)->capacity, sizeof *(array)->items))

#define array_last(array) (&(array)->items[(array)->count - 1])

#define array_sort(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)       \
                    : (void)0)

#define array_free(array)                                                                          \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

static inline void *array_with_room(void *items, size_t needed, size_t *capacity, size_t item_size)
{
    if (__builtin_expect(items && needed <= *capacity, 1))
        return items;
    *capacity = needed > 2 * *capacity ? needed + 4 : 2 * *capacity;
    return reallocate(items, *capacity, item_size);
}

static inline void *array_resized(void *items, size_t *count, size_t new_count, size_t *capacity,
                                  size_t item_size)
{
    char *bytes = array_with_room(items, new_count, capacity, item_size);
    if (new_count > *count)
        memset(bytes + *count * item_size, 0, (new_count - *count) * item_size);
    *count = new_count;
    return bytes;
}
