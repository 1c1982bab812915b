/* Recognises code by its bytes. */
#pragma once

#include "base/bytes.h"

/* In `bytes`, a '?' matches anything. */
struct pattern {
    const char *bytes;
    size_t size;
};

#define PATTERN(bytes)                                                                             \
    {                                                                                              \
        bytes, sizeof(bytes) - 1                                                                   \
    }

static inline bool matches(struct region code, uint64_t address, struct pattern pattern)
{
    struct bytes found = region_from(code, address);
    if (found.size < pattern.size)
        return false;
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.bytes[i] != '?' && (uint8_t)pattern.bytes[i] != found.data[i])
            return false;
    }
    return true;
}
