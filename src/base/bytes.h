/* Borrowed runs of bytes, and unaligned loads from them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* Bytes that are loaded at an address, such as an ELF section. Absent when `size` is 0. */
struct region {
    const uint8_t *data;
    size_t size;
    uint64_t address;
};

/* From `address` to the region's end; empty if the region does not hold it. */
static inline struct bytes region_from(struct region region, uint64_t address)
{
    uint64_t offset = address - region.address;
    if (offset >= region.size)
        return (struct bytes){0};
    return (struct bytes){region.data + offset, region.size - (size_t)offset};
}

/* An integer of 1, 2, 4 or 8 bytes. `swapped` says that its byte order is not the host's. */
static inline uint64_t load_unsigned(const uint8_t *data, size_t size, bool swapped)
{
    uint16_t half;
    uint32_t word;
    uint64_t wide;
    switch (size) {
    case 1:
        return *data;
    case 2:
        memcpy(&half, data, sizeof half);
        return swapped ? __builtin_bswap16(half) : half;
    case 4:
        memcpy(&word, data, sizeof word);
        return swapped ? __builtin_bswap32(word) : word;
    default:
        memcpy(&wide, data, sizeof wide);
        return swapped ? __builtin_bswap64(wide) : wide;
    }
}

static inline uint64_t load_little_endian(const uint8_t *data, size_t size)
{
    return load_unsigned(data, size, HOST_IS_BIG_ENDIAN);
}
