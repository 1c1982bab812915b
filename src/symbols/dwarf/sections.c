#include "symbols/dwarf/sections.h"

#include <stdio.h>

enum {
    NAME_ROOM = 24,
    /* Section 0 is ELF's null section. */
    FIRST_DEBUG_HEADER = 1,
    NAMES_HEADER = FIRST_DEBUG_HEADER + DEBUG_SECTION_COUNT,
    /* libdw reads a table's initial length without checking that it is there. */
    SMALLEST_TABLE = 4,
};

static const char section_names[DEBUG_SECTION_COUNT][NAME_ROOM] = {
    [DEBUG_INFO] = ".debug_info",         [DEBUG_ABBREV] = ".debug_abbrev",
    [DEBUG_STR] = ".debug_str",           [DEBUG_STR_OFFSETS] = ".debug_str_offsets",
    [DEBUG_ADDR] = ".debug_addr",         [DEBUG_RANGES] = ".debug_ranges",
    [DEBUG_RNGLISTS] = ".debug_rnglists", [DEBUG_LINE_STR] = ".debug_line_str",
    [DEBUG_ARANGES] = ".debug_aranges",   [DEBUG_LINE] = ".debug_line",
};

struct elf_section *debug_section_in(const struct elf_file *file, enum section_set set,
                                     enum debug_section section)
{
    if (section == DEBUG_LINE && set != SECTIONS_WITH_LINES)
        return NULL;
    char name[NAME_ROOM + sizeof ".dwo"];
    snprintf(name, sizeof name, "%s%s", section_names[section],
             set == SECTIONS_OF_SPLIT_FILE ? ".dwo" : "");
    return elf_file_find_section(file, name);
}

struct debug_sections debug_sections_of(const struct elf_file *file, enum section_set set)
{
    struct debug_sections sections = {.swapped = file->swapped};
    /* .debug_info comes last: another thread is likeliest to be still decompressing that. */
    for (unsigned section = DEBUG_SECTION_COUNT; section--;)
        sections.bytes[section] = elf_section_bytes(file, debug_section_in(file, set, section));
    /* Older libdw trusts that a string section ends in a NUL. */
    sections.bytes[DEBUG_STR] = elf_string_table(sections.bytes[DEBUG_STR]);
    sections.bytes[DEBUG_LINE_STR] = elf_string_table(sections.bytes[DEBUG_LINE_STR]);
    return sections;
}

struct cursor debug_section_cursor(const struct debug_sections *sections,
                                   enum debug_section section, uint64_t offset)
{
    struct bytes bytes = sections->bytes[section];
    struct cursor cursor = cursor_over(bytes.data, bytes.size, sections->swapped);
    cursor_take(&cursor, offset);
    return cursor;
}

struct cursor cursor_split_contribution(struct cursor *cursor, uint8_t *offset_size)
{
    uint64_t length = cursor_u32(cursor);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return cursor_split(cursor, length == UINT32_MAX ? cursor_u64(cursor) : length);
}

/* An ELF file whose debug sections are all empty, until libelf is pointed at the real bytes. */
struct section_headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[NAMES_HEADER + 1];
    char names[DEBUG_SECTION_COUNT][NAME_ROOM];
};

static void convert_to_order(void *items, size_t size, Elf_Type type, unsigned order)
{
    Elf_Data data = {.d_buf = items, .d_type = type, .d_size = size, .d_version = EV_CURRENT};
    elf64_xlatetof(&data, &data, order);
}

static struct section_headers *make_headers(bool swapped)
{
    uint8_t order = swapped == HOST_IS_BIG_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB;
    struct section_headers *headers = allocate(1, sizeof *headers);
    headers->file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, order, EV_CURRENT},
        .e_type = ET_DYN,
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct section_headers, sections),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = COUNT_OF(headers->sections),
        .e_shstrndx = NAMES_HEADER,
    };
    for (uint32_t i = 0; i < DEBUG_SECTION_COUNT; i++)
        headers->sections[FIRST_DEBUG_HEADER + i] =
            (Elf64_Shdr){.sh_name = i * NAME_ROOM, .sh_type = SHT_PROGBITS};
    headers->sections[NAMES_HEADER] = (Elf64_Shdr){
        .sh_name = NAME_ROOM - 1, /* an empty string */
        .sh_type = SHT_STRTAB,
        .sh_offset = offsetof(struct section_headers, names),
        .sh_size = sizeof headers->names,
    };
    memcpy(headers->names, section_names, sizeof section_names);
    convert_to_order(&headers->file, sizeof headers->file, ELF_T_EHDR, order);
    convert_to_order(headers->sections, sizeof headers->sections, ELF_T_SHDR, order);
    return headers;
}

static void point_at(Elf_Data *data, struct bytes bytes)
{
    if (!data)
        out_of_memory();
    data->d_buf = (void *)bytes.data;
    data->d_size = bytes.size;
}

struct libdw_view libdw_view_open(const struct debug_sections *sections)
{
    struct libdw_view view = {.headers = make_headers(sections->swapped)};
    view.elf = elf_memory((char *)view.headers, sizeof *view.headers);
    for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++) {
        if (sections->bytes[i].size < SMALLEST_TABLE)
            continue;
        /* libdw 0.188 asks for a section's translated data, and later versions for the raw. */
        Elf_Scn *section = elf_getscn(view.elf, FIRST_DEBUG_HEADER + i);
        point_at(elf_getdata(section, NULL), sections->bytes[i]);
        point_at(elf_rawdata(section, NULL), sections->bytes[i]);
    }
    view.dwarf = dwarf_begin_elf(view.elf, DWARF_C_READ, NULL);
    return view;
}

void libdw_view_close(struct libdw_view *view)
{
    dwarf_end(view->dwarf);
    elf_end(view->elf);
    free(view->headers);
    *view = (struct libdw_view){0};
}
