/* The changes that a workload can be built with, as in -DCHANGE=NEW_CALLEE. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum change {
    UNCHANGED,
    SLOWER_LEAF,
    NEW_CALLEE,
    EXTRA_CALLS,
    SYSTEM_CALLS,
    PAGE_FAULTS,
    UNIFORM,
    FASTER,
};

#ifndef CHANGE
#define CHANGE UNCHANGED
#endif

#define CALLED static __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

/* -DUSUALLY_CALLED=INLINED turns inlining on for some functions, and the reverse turns it off. */
#ifndef USUALLY_CALLED
#define USUALLY_CALLED CALLED
#endif
#ifndef USUALLY_INLINED
#define USUALLY_INLINED INLINED
#endif

enum {
    PAGE_BYTES = 4096,
    BUFFER_PAGES = 64,
};

CALLED void write_log(int writes)
{
    static int file;
    file = file ?: open("/dev/null", O_WRONLY);
    for (int i = 0; i < writes; i++)
        if (write(file, "x", 1) != 1)
            abort();
}

/* With PAGE_FAULTS, the buffer's pages are given back after each use. */
CALLED void fill_buffer(int pages)
{
    static _Alignas(PAGE_BYTES) volatile char buffer[BUFFER_PAGES][PAGE_BYTES];
    for (int i = 0; i < pages; i++)
        buffer[i][0] = 1;
    if (CHANGE == PAGE_FAULTS)
        madvise((void *)buffer, sizeof buffer, MADV_DONTNEED);
}
