/*
 * Reads fields from untrusted bytes. A read past the end yields zero, empties the cursor and sets
 * `failed` for good, so a parser reads straight down and checks once.
 */
#pragma once

#include "base/bytes.h"
#include "base/numbers.h"

struct cursor {
    const uint8_t *next;
    size_t left;
    bool swapped; /* integers are not in the host's byte order */
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size, bool swapped)
{
    return (struct cursor){.next = data, .left = size, .swapped = swapped};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->left = 0;
}

/* Steps over `size` bytes and returns their start, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor->left || !cursor->next) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *start = cursor->next;
    cursor->next += size;
    cursor->left -= (size_t)size;
    return start;
}

/* Steps over `size` bytes and returns a cursor confined to them. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor_take(cursor, size);
    return (struct cursor){start, start ? (size_t)size : 0, cursor->swapped, cursor->failed};
}

/* `size` is 1, 2, 4 or 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    const uint8_t *start = cursor_take(cursor, size);
    return start ? load_unsigned(start, size, cursor->swapped) : 0;
}

static inline int64_t cursor_signed(struct cursor *cursor, size_t size)
{
    return sign_extend(cursor_unsigned(cursor, size), 8 * (unsigned)size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 8);
}

/* LEB128; bits beyond 64 are dropped. `bits` receives how many were kept. */
static inline uint64_t cursor_leb_bits(struct cursor *cursor, unsigned *bits)
{
    uint64_t value = 0;
    uint8_t byte;
    *bits = 0;
    do {
        byte = cursor_u8(cursor);
        if (*bits < 64)
            value |= (uint64_t)(byte & 0x7f) << *bits;
        *bits = MIN(*bits + 7, 64);
    } while (byte & 0x80);
    return value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    unsigned bits;
    return cursor_leb_bits(cursor, &bits);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    unsigned bits;
    uint64_t value = cursor_leb_bits(cursor, &bits);
    return sign_extend(value, bits);
}

/* A NUL-terminated string in place; "" on failure. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->next, 0, cursor->left) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    const uint8_t *start = cursor->next;
    cursor_take(cursor, (size_t)(end - start) + 1);
    return (const char *)start;
}
