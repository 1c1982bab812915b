/* Judges whether a file is the one that was mapped, by all that is not its build id. */
#pragma once

#include "image/image_private.h"

/* Whether the file is the very inode that was mapped, as far as its number tells. */
bool has_recorded_inode(const struct image_identity *identity, const struct elf_file *file);

/* Under --symfs a file is a copy, unless the recorded path itself leads to it. */
bool claims_to_be_original(const struct image *image, const struct elf_file *file);

/* Why the file cannot be trusted to be the mapped one; NULL if nothing speaks against it. */
const char *objection_without_build_id(const struct image *image, const struct elf_file *file);

/* Likewise for a file with the recorded build id, which perf may have read from a later file. */
const char *objection_despite_build_id(const struct image *image, const struct elf_file *file);
