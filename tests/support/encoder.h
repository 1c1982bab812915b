/* Appends the fields of a binary format in either byte order. */
#pragma once

#include "base/bytes.h"
#include "base/text.h"

struct encoder {
    struct text *bytes;
    bool swapped;
};

static inline void encode_at(struct encoder out, size_t offset, uint64_t value, size_t size)
{
    bool big_endian = out.swapped != HOST_IS_BIG_ENDIAN;
    for (size_t i = 0; i < size; i++)
        out.bytes->items[offset + (big_endian ? size - 1 - i : i)] = (char)(value >> 8 * i);
}

static inline void encode_zeroes(struct encoder out, size_t size)
{
    array_resize(out.bytes, out.bytes->count + size);
}

/* `size` is at most 8. */
static inline void encode(struct encoder out, uint64_t value, size_t size)
{
    encode_zeroes(out, size);
    encode_at(out, out.bytes->count - size, value, size);
}

/* With NULs up to a multiple of 8 bytes. */
static inline void encode_string(struct encoder out, const char *string)
{
    text_append_string(out.bytes, string);
    encode_zeroes(out, 8 - strlen(string) % 8);
}

/* Starts a perf record, and returns its offset for encode_record_end(). */
static inline size_t encode_record_start(struct encoder out, uint32_t type, uint16_t misc)
{
    encode(out, type, 4);
    encode(out, misc, 2);
    encode(out, 0, 2);
    return out.bytes->count - 8;
}

static inline void encode_record_end(struct encoder out, size_t start)
{
    encode_at(out, start + 6, out.bytes->count - start, 2);
}
