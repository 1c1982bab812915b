/* A function or label, as found by its address. */
#pragma once

#include "base/bytes.h"

struct code_symbol {
    uint64_t address; /* without the Thumb bit */
    uint64_t size;    /* never 0; if the file gives none, up to the next symbol in its section */
    const char *name; /* as in the file; of several aliases, the one that people know */
    /* Addresses from the one asked about up to here get this answer too, and need not be asked. */
    uint64_t valid_until;
    bool is_thumb;
    bool has_size; /* `size` is the file's own */
};
