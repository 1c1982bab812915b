/* Gathers the facts about a file that judge_file() decides on. */
#pragma once

#include "image/image_private.h"
#include "image/verdict.h"

/* The caller adds `needs_recorded_inode`. */
struct file_facts gather_facts(const struct image *image, const struct elf_file *file);
