/* The search for the file that a recording mapped. */
#pragma once

#include "image/search.h"

/* NULL, with the reason in `state`, if no file is the mapped one. Sets the container's root. */
struct elf_file *find_binary(struct image *image, enum image_state *state);

/* Tries each place that may hold a whole copy of the build with this id. */
void try_copies_of_binary(struct search *search, const struct build_id *id);
