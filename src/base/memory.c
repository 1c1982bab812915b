#include "base/memory.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE_SIZE = 4096,
    LARGE_BLOCK = 32 * 1024,
    HUGE_BLOCK = 16 * 1024 * 1024, /* may be sized by a damaged file, and never be used */
};

void out_of_memory(void)
{
    static const char message[] = "perf-unwind: out of memory; allow it more, use fewer threads "
                                  "with -j, or narrow the run with --time or --pid\n";
    /* Other threads wait here for the end. Nothing below may allocate. */
    static pthread_mutex_t ending = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&ending);
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    quick_exit(2);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

/*
 * One call is cheaper than a fault for each page. Worse, a fresh page that is read before it is
 * written faults twice, and the second time causes a TLB shootdown.
 */
static void *populated(char *memory, size_t size)
{
    size_t skipped = -(uintptr_t)memory % PAGE_SIZE;
    if (size >= LARGE_BLOCK && size <= HUGE_BLOCK)
        madvise(memory + skipped, (size - skipped) / PAGE_SIZE * PAGE_SIZE, MADV_POPULATE_WRITE);
    return memory;
}

void *allocate(size_t count, size_t item_size)
{
    return populated(checked(calloc(count ? count : 1, item_size)), count * item_size);
}

void *allocate_lines(size_t size)
{
    return memset(populated(checked(aligned_alloc(CACHE_LINE, size)), size), 0, size);
}

void *allocate_huge_pages(size_t size)
{
    void *memory;
    if (posix_memalign(&memory, HUGE_PAGE_SIZE, size))
        out_of_memory();
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void *reallocate(void *memory, size_t count, size_t item_size)
{
    return checked(reallocarray(memory, count ? count : 1, item_size));
}

char *copy_string(const char *string)
{
    return checked(strdup(string));
}

char *format_string(const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : string);
}
