/*
 * Makes a lack of memory end the program inside libraries too. Left to themselves, they drop a
 * part of their result, or report it as bad data. These stand in front of whichever allocator the
 * process has.
 */
#include "base/memory.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>

static void *next_definition(_Atomic(void *) *known, const char *name)
{
    void *function = atomic_load_explicit(known, memory_order_relaxed);
    if (!function) {
        function = dlsym(RTLD_NEXT, name);
        atomic_store_explicit(known, function, memory_order_relaxed);
    }
    return function;
}

static void *granted(void *memory, bool was_wanted)
{
    if (!memory && was_wanted)
        out_of_memory();
    return memory;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
__attribute__((used)) void *malloc(size_t size)
{
    static _Atomic(void *) known;
    void *(*next)(size_t) = next_definition(&known, "malloc");
    return granted(next(size), size);
}

__attribute__((used)) void *calloc(size_t count, size_t size)
{
    static _Atomic(void *) known;
    void *(*next)(size_t, size_t) = next_definition(&known, "calloc");
    return granted(next(count, size), count && size);
}

__attribute__((used)) void *realloc(void *memory, size_t size)
{
    static _Atomic(void *) known;
    void *(*next)(void *, size_t) = next_definition(&known, "realloc");
    return granted(next(memory, size), size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
