/* Small arithmetic that many parts need. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NANOSECONDS_PER_SECOND INT64_C(1000000000)

/* These evaluate an argument twice. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* 0 when there is no whole. */
static inline double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* The builtin is a call into libgcc unless the build may assume a newer CPU. */
static inline unsigned count_bits(uint64_t bits)
{
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (unsigned)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

static inline uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

static inline void add_each(uint64_t *totals, const uint64_t *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        totals[i] += parts[i];
}

/* The signed number in the low `bits` (1 to 64) of `value`. */
static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return (int64_t)(value << (64 - bits)) >> (64 - bits);
}

/* The unsigned number in the low `size` bytes (1 to 8) of `value`. */
static inline uint64_t low_bytes(uint64_t value, uint64_t size)
{
    return value & (UINT64_MAX >> (64 - 8 * size));
}
