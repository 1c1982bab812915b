/*
 * The DWARF sections that naming reads, as plain bytes, and the way to hand them to libdw.
 *
 * This folder fills in two structures that elfutils declares but does not promise to keep:
 * - libdw accepts only an Elf, and would decompress its sections again for every handle. So
 *   libdw_view_open() makes an Elf with empty sections and points each Elf_Data at our bytes.
 * - libdw takes a lock to look up each DIE's abbreviation, which is a third of a walk's time. So
 *   unit_die_at() builds a Dwarf_Die from its `addr`, its `cu` and a cached `abbrev`.
 * Run tools/test-elfutils for each new release of elfutils.
 */
#pragma once

#include "base/cursor.h"
#include "elf/elf_file.h"

#include <elfutils/libdw.h>

enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_LINE_STR,
    DEBUG_ARANGES,
    DEBUG_LINE,
    DEBUG_SECTION_COUNT,
};

struct debug_sections {
    struct bytes bytes[DEBUG_SECTION_COUNT];
    bool swapped;
};

/* Which sections to take from a file. */
enum section_set {
    SECTIONS_WITHOUT_LINES,
    SECTIONS_WITH_LINES,
    SECTIONS_OF_SPLIT_FILE, /* named *.dwo; lines are the skeleton's */
};

/* NULL if the file or the set lacks it. */
struct elf_section *debug_section_in(const struct elf_file *file, enum section_set set,
                                     enum debug_section section);

/* Decompresses what needs it. The bytes belong to the file. */
struct debug_sections debug_sections_of(const struct elf_file *file, enum section_set set);

/* A cursor from `offset` to the section's end; a failed one if `offset` lies beyond it. */
struct cursor debug_section_cursor(const struct debug_sections *sections,
                                   enum debug_section section, uint64_t offset);

/* Steps over an initial length and the bytes that it counts, and returns those. */
struct cursor cursor_split_contribution(struct cursor *cursor, uint8_t *offset_size);

/* libdw's view of a set of sections. It is for one thread at a time, and copies nothing. */
struct libdw_view {
    Dwarf *dwarf; /* NULL if the sections hold no DWARF */
    Elf *elf;
    struct section_headers *headers;
};

struct libdw_view libdw_view_open(const struct debug_sections *sections);
void libdw_view_close(struct libdw_view *view);
