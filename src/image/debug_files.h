/*
 * The files that hold a build's DWARF, found through the store's search options and checked. Every
 * function is thread-safe, finds nothing unless the image is usable, and notes what it tried in
 * the image's search log. The files belong to the image.
 */
#pragma once

#include "elf/elf_file.h"
#include "image/image.h"

/* The file with the build's .debug_info: the binary itself or a debug file. NULL if none. */
struct elf_file *image_dwarf_file(struct image *image);

/* The dwz file that the DWARF file names in .gnu_debugaltlink or .debug_sup, or NULL. */
struct elf_file *image_alt_file(struct image *image);

/* Only the DWARF in a split file tells whether it belongs to the build, so the caller judges. */
struct split_file_check {
    bool (*accepts)(struct elf_file *file, void *context); /* called with no lock held */
    void *context;
};

/*
 * The first accepted .dwo file for a skeleton unit's DW_AT_dwo_name and DW_AT_comp_dir (which may
 * be NULL), or NULL. Each call searches anew; a rejected file is closed at once.
 */
struct elf_file *image_find_dwo(struct image *image, const char *name, const char *directory,
                                struct split_file_check check);

/* Likewise for the build's .dwp package. */
struct elf_file *image_find_dwp(struct image *image, struct split_file_check check);
