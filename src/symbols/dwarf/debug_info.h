/*
 * What all threads share of one image's DWARF: its sections, and which unit is where. Indexes are
 * built at their first use. Thread-safe.
 */
#pragma once

#include "base/once.h"
#include "symbols/dwarf/split.h"

/* The main file or its dwz file. */
struct debug_file {
    struct elf_file *file; /* NULL if there is none */
    struct debug_sections sections;

    /* Private. */
    bool can_evict; /* .debug_info is the file's own bytes, not a decompressed copy */
    struct once units_listed;
    ARRAY(uint64_t) unit_offsets;
};

struct debug_info {
    struct image *image;
    struct debug_file main, alt;
    struct split_files split_files;

    /* Private. */
    struct range_map listed_ranges; /* from .debug_aranges */
    struct table listed_units;
    struct once others_read;
    struct range_map other_ranges; /* from the units that it leaves out */
};

/* Decompresses the sections, unless that has been done. NULL if the image has no DWARF. */
struct debug_info *debug_info_open(struct image *image, enum section_set set);
void debug_info_close(struct debug_info *info);

/* The offset of the main file's unit that has code at `address`. */
bool debug_info_unit_at(struct debug_info *info, uint64_t address, uint64_t *unit_offset);

/* The offset of the last unit that starts at or before `offset` in .debug_info. */
bool debug_file_unit_holding(struct debug_file *file, uint64_t offset, uint64_t *unit_offset);
