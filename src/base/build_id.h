/* A GNU build id, cut to the 20 bytes that perf can store. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BUILD_ID_MAX = 20,
};

struct build_id {
    uint8_t size;                /* 0 when unknown */
    uint8_t bytes[BUILD_ID_MAX]; /* zero beyond `size` */
};

struct build_id_text {
    char hex[2 * BUILD_ID_MAX + 1];
};

struct build_id build_id_from(const uint8_t *bytes, size_t size);
/* Both are known and the same. Old recordings pad short ids, so trailing zeroes do not count. */
bool build_id_matches(const struct build_id *a, const struct build_id *b);
struct build_id_text build_id_format(const struct build_id *id);
