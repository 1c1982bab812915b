/* A piece of the input: a window on a mapped file, or a buffer. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct chunk {
    uint8_t *data;
    uint32_t size;
    uint32_t holders;
    uint64_t needed_until; /* the mark that follows the last sample yielded from it */
    void *packed;          /* a buffer's bytes, while `data` lacks them; else NULL */
    uint32_t packed_size;
    bool is_window;
    bool is_open; /* records have been yielded from it */
    bool is_given_back;
};
