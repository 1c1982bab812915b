/* Finds the split unit of a skeleton, in a .dwo file or a .dwp package. Thread-safe. */
#pragma once

#include "image/image.h"
#include "symbols/dwarf/unit.h"

/* The split files of one image that have been found so far. */
struct split_files {
    struct image *image;
    pthread_mutex_t lock;
    struct table by_id; /* to the .dwo file */
    ARRAY(struct elf_file *) packages;
};

void split_files_init(struct split_files *files, struct image *image);
void split_files_free(struct split_files *files);

/* NULL if `skeleton` is an ordinary unit, or if no file has the split unit with its id. */
struct unit *split_unit_open(struct split_files *files, struct unit *skeleton);
