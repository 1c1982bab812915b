/*
 * Names for the kernel and its modules, from a source that is known to describe the recorded
 * kernel. Nothing is read before the first lookup. Thread-safe; names live as long as the object.
 */
#pragma once

#include "process/module.h"

struct kernel_symbols;

/* `search` must outlive the result. */
struct kernel_symbols *kernel_symbols_create(const struct search_options *search);
void kernel_symbols_destroy(struct kernel_symbols *symbols);

/*
 * The function at a run-time address in a MODULE_KERNEL or MODULE_KERNEL_MODULE module, spelled as
 * in the symbol table, and the run-time address where it starts. NULL if it has no name.
 */
const char *kernel_symbol_at(struct kernel_symbols *symbols, const struct module *module,
                             uint64_t address, uint64_t *start);

/* Why lookups went unanswered or a given file was passed over, as one line; else NULL. */
const char *kernel_symbols_problem(struct kernel_symbols *symbols);
