/*
 * The function table that the Go runtime keeps for its own tracebacks (.gopclntab, from Go 1.18
 * on). It names and unwinds the code of a program that was linked with -s.
 */
#pragma once

#include "base/cursor.h"
#include "elf/code_symbol.h"
#include "elf/elf_file.h"

/* Points into its file. All zeroes is an empty table. */
struct go_table {
    uint64_t text;
    uint64_t count; /* of functions; one more entry gives the end of the last */
    struct bytes names;
    struct cursor functions;
    struct cursor values;    /* that vary with the pc */
    uint8_t pc_unit;         /* in bytes */
    uint8_t offset_of_flags; /* in a function's description */
};

/* Empty for a file that has no such table. */
struct go_table go_table_of(const struct elf_file *file);

bool go_function_at(const struct go_table *table, uint64_t address, struct code_symbol *symbol);

/*
 * How far the function has lowered sp by `address`. False for assembly code, since the table does
 * not follow all that it may do.
 */
bool go_frame_size_at(const struct go_table *table, uint64_t address, uint32_t *size);
