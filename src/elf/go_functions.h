/*
 * The function table that the Go runtime keeps for its own tracebacks (.gopclntab, from Go 1.18
 * on). It names the code of a program that was linked with -s.
 */
#pragma once

#include "elf/code_symbol.h"
#include "elf/elf_file.h"

/* False at once for a file that has no such table. */
bool go_function_at(const struct elf_file *file, uint64_t address, struct code_symbol *symbol);
