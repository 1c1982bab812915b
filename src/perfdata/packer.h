/* Appends fields to a growing run of bytes: the opposite of a cursor. */
#pragma once

#include "base/text.h"
#include "perfdata/format.h"

struct packer {
    struct text bytes;
    bool swapped; /* integers are not to be in the host's byte order */
};

/* `size` is 1, 2, 4 or 8. */
static inline void store_unsigned(void *to, uint64_t value, size_t size, bool swapped)
{
    uint64_t first_bytes = swapped == HOST_IS_BIG_ENDIAN ? value : value << (64 - 8 * size);
    if (swapped)
        first_bytes = __builtin_bswap64(first_bytes);
    memcpy(to, &first_bytes, size);
}

static inline struct bytes packed(const struct packer *packer)
{
    return (struct bytes){(const uint8_t *)packer->bytes.items, packer->bytes.count};
}

static inline void pack_bytes(struct packer *packer, struct bytes bytes)
{
    text_append(&packer->bytes, bytes.data, bytes.size);
}

static inline void pack_unsigned(struct packer *packer, uint64_t value, size_t size)
{
    array_reserve(&packer->bytes, size);
    store_unsigned(packer->bytes.items + packer->bytes.count, value, size, packer->swapped);
    packer->bytes.count += size;
}

static inline void pack_uleb(struct packer *packer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        pack_unsigned(packer, value | 0x80, 1);
    pack_unsigned(packer, value, 1);
}

/* At most `limit` bytes of it, and a NUL. */
static inline void pack_string(struct packer *packer, const char *string, size_t limit)
{
    text_append(&packer->bytes, string, strnlen(string, limit));
    pack_unsigned(packer, 0, 1);
}

/* With zeroes, until what was packed since `start` is a multiple of 8 bytes. */
static inline void pack_padding(struct packer *packer, size_t start)
{
    array_resize(&packer->bytes, packer->bytes.count + (start - packer->bytes.count) % 8);
}

/* Returns the record's start, for pack_record_end(). */
static inline size_t pack_record_begin(struct packer *packer, uint32_t type, uint16_t misc)
{
    size_t start = packer->bytes.count;
    pack_unsigned(packer, type, 4);
    pack_unsigned(packer, misc, 2);
    pack_unsigned(packer, 0, 2);
    return start;
}

/* Pads the record and states its size. One that is too large for that is taken back. */
static inline void pack_record_end(struct packer *packer, size_t start)
{
    pack_padding(packer, start);
    size_t size = packer->bytes.count - start;
    store_unsigned(packer->bytes.items + start + 6, size, 2, packer->swapped);
    if (size > RECORD_SIZE_MAX)
        packer->bytes.count = start;
}
