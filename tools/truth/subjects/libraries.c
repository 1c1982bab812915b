/* Lazy binding, PLT and ifunc stubs, libm, the C library's assembly, callbacks and the vdso. */
#include "cases.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __GLIBC__
static long chosen_at_load(long value)
{
    return opaque(value) + 1;
}

__attribute__((used)) static long (*choose_successor(void))(long)
{
    return chosen_at_load;
}

long successor(long value) __attribute__((ifunc("choose_successor")));
#else
static long successor(long value)
{
    return opaque(value) + 1;
}
#endif

SEPARATE static bool use_mathematics(double x)
{
    double identity = sin(x) * sin(x) + cos(x) * cos(x);
    double round_trip = log(exp(x)) + pow(x, 2.5) / pow(x, 1.5) + (double)expl(logl(x));
    return fabs(identity - 1) < 1e-9 && fabs(round_trip - 3 * x) < 1e-9 &&
           fmod(x * 7, x * 2) < x * 2 && atan2(x, x) > 0;
}

SEPARATE static bool use_strings(size_t length)
{
    char source[400], copy[400];
    memset(source, 'x', length);
    source[length] = '\0';
    memcpy(copy, source, length + 1);
    escape(copy);
    return strlen(copy) == length && strcmp(copy, source) == 0 && strchr(copy, 'y') == NULL;
}

/* Conversions of floating-point numbers run glibc's multi-precision assembly. */
SEPARATE static bool use_formatting(double value)
{
    char text[64];
    snprintf(text, sizeof text, "%.12e %s", value, "end");
    return fabs(strtod(text, NULL) / value - 1) < 1e-9;
}

static int compare_longs(const void *left, const void *right)
{
    return (int)(opaque(*(const long *)left) - *(const long *)right);
}

SEPARATE static bool use_callbacks(size_t count)
{
    long *items = malloc(count * sizeof *items);
    if (items == NULL)
        return false;
    for (size_t i = 0; i < count; i++)
        items[i] = (long)(i * 7 % count);
    qsort(items, count, sizeof *items, compare_longs);
    bool sorted = items[0] == 0 && items[count - 1] == (long)count - 1;
    free(items);
    return sorted;
}

SEPARATE static bool use_vdso(void)
{
    struct timespec now;
    return clock_gettime(CLOCK_MONOTONIC, &now) == 0 && time(NULL) > 0;
}

bool run_libraries(void)
{
    /* The first round binds each symbol; the second goes straight through the stubs. */
    for (long round = 1; round <= 2; round++) {
        if (!use_mathematics((double)opaque(round) * 1.3) || successor(round) != round + 1 ||
            !use_strings((size_t)opaque(round * round * 90)) || !use_vdso())
            return false;
    }
    return use_formatting((double)opaque(3) * 1.1e40) && use_callbacks((size_t)opaque(12));
}
