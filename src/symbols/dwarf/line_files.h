/*
 * The file names in a line table's header. libdw gives them only after decoding and sorting all of
 * the table's rows, which takes longer than everything else in a run with source lines.
 */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "symbols/dwarf/unit.h"

struct line_header {
    struct cursor rest; /* from the directories on */
    uint16_t version;
    uint8_t offset_size;
};

/* By file number; NULL for a number without a file. */
struct line_files {
    const char **items;
    size_t count, capacity;
};

/* Keeps what is readable. The paths live as long as `unit` and `memory`. */
struct line_files line_files_read(struct line_header header, struct unit *unit,
                                  struct arena *memory);
