/* Demangles each symbol once. Thread-safe; what it returns lives as long as the cache. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "symbols/symbolizer.h"

#include <pthread.h>

/* Tells how a symbol becomes a name. */
enum symbol_kind {
    SYMBOL_NATIVE,        /* demangled, and clones are folded */
    SYMBOL_PLT_TARGET,    /* likewise, and "@plt" is added */
    SYMBOL_OF_GO_PROGRAM, /* where "main.cold" is the function `cold` of a package */
    SYMBOL_VERBATIM,
    SYMBOL_KINDS,
};

struct name_cache {
    pthread_mutex_t lock;
    struct table frames[SYMBOL_KINDS]; /* by the symbol's address in memory */
    struct arena memory;
};

void name_cache_init(struct name_cache *cache);
void name_cache_free(struct name_cache *cache);

/* A frame with only the function's name. `symbol` must stay in place as long as the cache. */
const struct source_frame *name_cache_frame(struct name_cache *cache, const char *symbol,
                                            enum symbol_kind kind);

static inline struct address_names name_cache_function(struct name_cache *cache, const char *symbol,
                                                       enum symbol_kind kind, uint64_t offset)
{
    return (struct address_names){name_cache_frame(cache, symbol, kind), 1,
                                  .function_offset = offset};
}

/* A lasting copy of a frame. */
const struct source_frame *name_cache_keep(struct name_cache *cache, struct source_frame frame);
