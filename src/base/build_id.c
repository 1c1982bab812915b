#include "base/build_id.h"

#include "base/numbers.h"

#include <string.h>

struct build_id build_id_from(const uint8_t *bytes, size_t size)
{
    struct build_id id = {.size = (uint8_t)MIN(size, (size_t)BUILD_ID_MAX)};
    if (id.size)
        memcpy(id.bytes, bytes, id.size);
    return id;
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
    return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

struct build_id_text build_id_format(const struct build_id *id)
{
    static const char digits[] = "0123456789abcdef";
    struct build_id_text text = {{0}};
    for (size_t i = 0; i < id->size; i++) {
        text.hex[2 * i] = digits[id->bytes[i] >> 4];
        text.hex[2 * i + 1] = digits[id->bytes[i] & 0xf];
    }
    return text;
}
