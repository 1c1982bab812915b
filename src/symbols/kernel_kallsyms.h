/*
 * A kernel's symbol list in the form of /proc/kallsyms or System.map: "ADDRESS TYPE name", and
 * "[module]" after a module's symbols. The kernel lists its own symbols in order of address, so
 * they are searched as text, with no index. Not thread-safe.
 */
#pragma once

#include "base/file_contents.h"

struct kallsyms;

struct kallsyms_function {
    struct bytes name; /* in the list */
    uint64_t start, end;
};

/*
 * Takes `contents` over. Unless they are `as_written` by the kernel, the lines may come in any
 * order and among lines of other forms.
 */
struct kallsyms *kallsyms_create(struct file_contents contents, bool as_written);
void kallsyms_destroy(struct kallsyms *list);

/* False if the list is empty, or was read without the right to see addresses. */
bool kallsyms_has_addresses(const struct kallsyms *list);

/* The address of one of the kernel's own symbols; 0 if there is none of that name. */
uint64_t kallsyms_address_of(const struct kallsyms *list, const char *name);

/* The address of the first function of `module`, which is spelled "[name]"; 0 if it has none. */
uint64_t kallsyms_module_start(struct kallsyms *list, const char *module);

/* The function at `address` in `module`, or in the kernel itself if that is NULL. */
bool kallsyms_find(struct kallsyms *list, const char *module, uint64_t address,
                   struct kallsyms_function *function);
