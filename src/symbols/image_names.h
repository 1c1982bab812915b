/* Names the addresses of one image, from its PLT, its symbols and its DWARF. Thread-safe. */
#pragma once

#include "base/array.h"
#include "elf/elf_file.h"
#include "symbols/symbolizer.h"

struct image_names;

/* Reads nothing yet. */
struct image_names *image_names_create(struct image *image, struct naming_options options);
void image_names_destroy(struct image_names *names);

/* Work that comes before any lookup. Different steps can run at the same time. */
struct preparation {
    struct image *image;
    const struct elf_file *file;
    struct elf_section *section; /* to decompress; NULL to index the symbols */
    uint64_t cost;               /* roughly, in nanoseconds */
};

struct preparations {
    struct preparation *items;
    size_t count, capacity;
};

/*
 * Finds the image's files and adds the steps that nobody has been given yet. Taking them is
 * optional: a lookup does, or waits for, whatever it needs.
 */
void image_names_plan(struct image_names *names, struct preparations *steps);
void preparation_run(const struct preparation *step);

/* Results live as long as `names`. */
void image_names_resolve(struct image_names *names, struct name_request *const *requests,
                         size_t count);
