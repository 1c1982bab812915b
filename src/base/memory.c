#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void out_of_memory(void)
{
    fputs("perf-unwind: out of memory; narrow the run with --time or --pid\n", stderr);
    _exit(2);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *allocate(size_t count, size_t item_size)
{
    return checked(calloc(count ? count : 1, item_size));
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
