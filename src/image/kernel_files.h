/* The ELF files of a kernel and its modules. Only their symbols are of use. */
#pragma once

#include "elf/elf_file.h"
#include "image/image.h"

/*
 * Each searches anew for a file that has a symbol table and the image's recorded build id, and
 * returns NULL if there is none or the id is unknown. The file belongs to the image.
 */
struct elf_file *image_find_vmlinux(struct image *image);
struct elf_file *image_find_kernel_module(struct image *image);

/* The value of a symbol in a kernel's .symtab; 0 if there is none of that name. */
uint64_t vmlinux_address_of(const struct elf_file *file, const char *name);

/* Whether the kernel's banner names a release other than this one, which may be NULL. */
bool vmlinux_is_other_release(const struct elf_file *file, const char *release);

/* Whether loading the module puts its .text first, where its symbols are taken to start. */
bool kernel_module_starts_with_text(const struct elf_file *file);

/* The build id of a loaded module, or of the running kernel itself if `module` is NULL. */
struct build_id running_kernel_build_id(const char *module);
