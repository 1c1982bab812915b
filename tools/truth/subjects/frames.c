/* The shapes of stack frame that compilers make. */
#include "cases.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdint.h>

struct bundle {
    long items[6];
};

SEPARATE static long leaf_with_locals(long seed)
{
    volatile long locals[6];
    for (int i = 0; i < 6; i++)
        locals[i] = seed + i;
    return locals[5] - locals[0];
}

SEPARATE static long saves_every_register(long seed)
{
    long a = opaque(seed), b = opaque(a + 1), c = opaque(b + 1), d = opaque(c + 1);
    long e = opaque(d + 1), f = opaque(e + 1), g = opaque(f + 1);
    return (a ^ g) + (b ^ f) + (c ^ e) + d + leaf_with_locals(g) - (a ^ g) - (b ^ f) - (c ^ e);
}

/* The early return comes before the prologue. */
SEPARATE static long shrink_wrapped(long value)
{
    if (value < 2)
        return value;
    long kept = opaque(value);
    return saves_every_register(kept) - kept;
}

SEPARATE static long with_alloca(long size)
{
    char *bytes = alloca((size_t)size);
    bytes[size - 1] = 1;
    escape(bytes);
    return bytes[size - 1] + saves_every_register(0);
}

SEPARATE static long with_growing_arrays(long count)
{
    long total = 0;
    for (long length = 1; length <= count; length++) {
        long items[length * 3];
        items[0] = length;
        escape(items);
        total += items[0];
    }
    return total;
}

SEPARATE static long realigned(long seed)
{
    _Alignas(128) long items[4] = {seed};
    escape(items);
    return (long)((uintptr_t)items % 128) + items[0] + with_alloca(24);
}

/* gcc reaches the stack arguments through a register, and describes the CFA by an expression. */
SEPARATE static long realigned_with_alloca(long size, struct bundle bundle)
{
    _Alignas(64) long items[4] = {bundle.items[5]};
    char *bytes = alloca((size_t)size);
    escape(bytes);
    escape(items);
    return items[0] + realigned(bundle.items[0]);
}

SEPARATE static long large_frame(long seed)
{
    long items[5000 / sizeof(long)];
    items[0] = seed;
    escape(items);
    return items[0];
}

SEPARATE static long variadic_sum(int count, ...)
{
    va_list values;
    va_start(values, count);
    long total = 0;
    for (int i = 0; i < count; i++)
        total += opaque(va_arg(values, int));
    va_end(values);
    return total;
}

/* On i386 the callee pops the hidden result pointer. */
SEPARATE static struct bundle make_bundle(long seed)
{
    struct bundle bundle;
    for (int i = 0; i < 6; i++)
        bundle.items[i] = opaque(seed + i);
    return bundle;
}

/* Leaves return addresses in the locals of a later frame, as bait for stack scanning. */
SEPARATE static long over_stale_frames(long seed)
{
    long uninitialised[48];
    escape(uninitialised);
    return leaf_with_locals(seed);
}

SEPARATE static long fibonacci(long n)
{
    return n < 2 ? opaque(n) : opaque(fibonacci(n - 1) + fibonacci(n - 2));
}

bool run_frames(void)
{
    return shrink_wrapped(opaque(1)) == 1 && shrink_wrapped(opaque(4)) == 8 &&
           with_alloca(opaque(100)) == 9 && with_growing_arrays(opaque(4)) == 10 &&
           realigned(opaque(2)) == 11 &&
           realigned_with_alloca(opaque(40), make_bundle(opaque(1))) == 16 &&
           large_frame(opaque(7)) == 7 && variadic_sum(9, 1, 2, 3, 4, 5, 6, 7, 8, 9) == 45 &&
           fibonacci(opaque(6)) == 8 && over_stale_frames(opaque(0)) == 5;
}
