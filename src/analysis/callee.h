/* What a call does, as far as the called code shows. */
#pragma once

#include "arch/arch.h"
#include "base/arena.h"
#include "base/table.h"

#include <pthread.h>

/* What has been learnt of one module's functions. Thread-safe. */
struct callee_cache {
    pthread_mutex_t lock;
    struct table by_target;
    struct table shortcuts;       /* see epilogue.c */
    struct table extents;         /* see calls.c */
    struct table scanned, called; /* segments, and the targets of the calls in them */
    struct arena arena;
};

#define EMPTY_CALLEE_CACHE                                                                         \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                          \
    }

/* What one of the cache's tables has for the key, or NULL. */
const void *callee_cache_get(struct callee_cache *cache, const struct table *table, uint64_t key);
/* Returns the lasting copy. */
const void *callee_cache_put(struct callee_cache *cache, struct table *table, uint64_t key,
                             const void *value, size_t size);
void callee_cache_free(struct callee_cache *cache);

enum returning {
    RETURNS_PERHAPS,
    RETURNS_LIKELY, /* it can, though perhaps not with these arguments */
    RETURNS_SURELY, /* it can, with no call that needs an aligned stack */
    RETURNS_NEVER,
};

struct callee {
    enum returning returning;
    int64_t popped; /* bytes of arguments that it takes off the stack */
    register_set clobbered;
};

/* `target` is 0 for an indirect call. `depth` is that of the explorer that asks. */
struct callee describe_callee(const struct code_view *code, uint64_t target, unsigned depth);

/* Whether a direct call in its segment leads to `address`. The first question reads all of that. */
bool is_called(const struct code_view *code, uint64_t address);
