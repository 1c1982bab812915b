/* One unit's source positions. All zeroes is an empty table. */
#pragma once

#include "symbols/dwarf/line_files.h"

struct source_position {
    const char *file; /* NULL when unknown */
    uint32_t line;
};

struct line_row {
    uint64_t address;
    uint32_t file, line;
};

struct line_sequence {
    size_t first_row, end_row;
};

struct line_table {
    struct line_files files;
    ARRAY(struct line_row) rows;
    ARRAY(struct line_sequence) sequences;
    struct range_map ranges; /* to sequences */
};

/* Keeps what is readable of a damaged table. File names live as long as `unit` and `memory`. */
void line_table_read(struct line_table *table, struct unit *unit, struct arena *memory);
void line_table_free(struct line_table *table);

struct source_position line_table_find(const struct line_table *table, uint64_t address);

/* For a file number and a line such as DW_AT_call_file and DW_AT_call_line. */
struct source_position line_table_position(const struct line_table *table, uint64_t file,
                                           uint64_t line);
