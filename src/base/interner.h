/*
 * Gives each distinct byte string a dense id, counting from 0 in order of arrival, and keeps one
 * copy of it. Copies never move, are aligned to 8 bytes and are followed by a NUL. A struct used
 * as a key must have no padding. All zeroes is an empty interner. Not thread-safe.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/bytes.h"
#include "base/table.h"

struct interner {
    ARRAY(struct bytes) entries; /* by id */
    struct table ids;
    struct arena copies;
};

uint32_t intern(struct interner *interner, const void *data, size_t size);
/* For callers that computed hash_bytes() beforehand, outside a lock. */
uint32_t intern_hashed(struct interner *interner, const void *data, size_t size, uint64_t hash);
/* By id, the place of its bytes among all, in bytewise order. The caller frees the result. */
uint32_t *interner_ranks(const struct interner *interner);
/* The same for any texts that all differ. */
uint32_t *bytewise_ranks(const struct bytes *texts, size_t count);
void interner_free(struct interner *interner);

static inline uint32_t intern_string(struct interner *interner, const char *string)
{
    return intern(interner, string, strlen(string));
}

static inline const void *interned(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].data;
}

/* The lasting copy, for callers that need no id. */
static inline const char *interner_keep(struct interner *interner, const void *data, size_t size)
{
    return interned(interner, intern(interner, data, size));
}

/* NULL stays NULL. */
static inline const char *interner_keep_string(struct interner *interner, const char *string)
{
    return string ? interner_keep(interner, string, strlen(string)) : NULL;
}

static inline size_t interned_size(const struct interner *interner, uint32_t id)
{
    return interner->entries.items[id].size;
}

static inline size_t interner_count(const struct interner *interner)
{
    return interner->entries.count;
}
