/*
 * Finds functions by address in one ELF symbol table. Large tables are asked about few of their
 * symbols, so nothing is sorted: one pass chains the entries into buckets by address, and names
 * are read only at lookup. Lookups are thread-safe.
 */
#pragma once

#include "elf/code_symbol.h"
#include "elf/elf_file.h"

struct symbol_table;

/*
 * NULL if `file` is NULL or has no such section. In a relocatable file (a kernel module) only
 * .text is covered, and addresses count from its start.
 */
struct symbol_table *symbol_table_create(const struct elf_file *file, const char *section_name);
void symbol_table_destroy(struct symbol_table *table);

/*
 * The innermost sized function that covers `address`; failing that, a label without a size that
 * no other symbol separates from it. `table` may be NULL. The name is exactly the file's.
 */
bool symbol_table_find(const struct symbol_table *table, uint64_t address,
                       struct code_symbol *symbol);
