/*
 * Chooses where the names of a kernel or of a kernel module come from: the first source that can
 * be shown to describe the recorded build, and where it was loaded. Not thread-safe.
 */
#pragma once

#include "base/error.h"
#include "elf/symbol_table.h"
#include "process/module.h"
#include "symbols/kernel_kallsyms.h"

/* Finds and owns everything that the sources read. Each list is read once. */
struct kernel_library;

/* At most one of `table` and `list` is set; with neither, `problem` says why. */
struct kernel_source {
    const struct symbol_table *table;
    struct kallsyms *list;
    char module_name[64]; /* "[name]" as in the list; empty for the kernel itself */
    uint64_t slide;       /* run-time address minus the source's */
    struct error problem;
    bool refused_given_file; /* `problem` says why, even if another source was found */
};

/* `search` must outlive the result. */
struct kernel_library *kernel_library_create(const struct search_options *search);
void kernel_library_destroy(struct kernel_library *library);

/* Fills in a zeroed `source`, which is valid as long as the library. */
void kernel_source_choose(struct kernel_library *library, const struct module *module,
                          struct kernel_source *source);
