/* The sections of a file without section headers, as far as its program headers reveal them. */
#pragma once

#include "elf/elf_file.h"

/* The program headers that point at tables. Each may be absent. */
struct table_segments {
    struct region eh_frame_header, exception_index;
};

/* Fills in `file->sections` from its segments and these tables. */
void imply_sections(struct elf_file *file, const struct table_segments *tables);
