#include "symbols/dwarf/line_files.h"

struct file_reader {
    struct line_header header;
    const struct debug_sections *sections;
    struct arena *memory;
    struct line_files directories; /* the first is where the compiler ran */
    struct line_files files;
};

static const char *in_directory(const struct file_reader *reader, uint64_t index, const char *name)
{
    const char *directory =
        index < reader->directories.count ? reader->directories.items[index] : NULL;
    if (!name || name[0] == '/' || !directory || !directory[0])
        return name;
    char *path = arena_allocate(reader->memory, strlen(directory) + strlen(name) + 2);
    stpcpy(stpcpy(stpcpy(path, directory), "/"), name);
    return path;
}

static void add_directory(struct file_reader *reader, const char *name)
{
    /* Builds that map their paths leave every directory relative to the same unknown place. */
    const char *first = reader->directories.count ? reader->directories.items[0] : NULL;
    const char *path = first && first[0] == '/' ? in_directory(reader, 0, name) : name;
    array_push(&reader->directories, path);
}

static void read_old_lists(struct file_reader *reader, const char *compiler_directory)
{
    struct cursor *list = &reader->header.rest;
    add_directory(reader, compiler_directory);
    for (const char *name; *(name = cursor_string(list));)
        add_directory(reader, name);
    array_push(&reader->files, NULL); /* they count from 1 */
    for (const char *name; *(name = cursor_string(list));) {
        array_push(&reader->files, in_directory(reader, cursor_uleb(list), name));
        cursor_uleb(list); /* its time */
        cursor_uleb(list); /* its size */
    }
}

struct field {
    const char *string;
    uint64_t number;
};

static struct field string_in(struct file_reader *reader, enum debug_section section)
{
    uint64_t offset = cursor_unsigned(&reader->header.rest, reader->header.offset_size);
    struct cursor strings = debug_section_cursor(reader->sections, section, offset);
    const char *string = cursor_string(&strings);
    return (struct field){.string = strings.failed ? NULL : string};
}

static struct field read_field(struct file_reader *reader, uint64_t form)
{
    struct cursor *list = &reader->header.rest;
    switch (form) {
    case DW_FORM_string:
        return (struct field){.string = cursor_string(list)};
    case DW_FORM_line_strp:
        return string_in(reader, DEBUG_LINE_STR);
    case DW_FORM_strp:
        return string_in(reader, DEBUG_STR);
    case DW_FORM_udata:
        return (struct field){.number = cursor_uleb(list)};
    case DW_FORM_data1:
        return (struct field){.number = cursor_u8(list)};
    case DW_FORM_data2:
        return (struct field){.number = cursor_u16(list)};
    case DW_FORM_data4:
        return (struct field){.number = cursor_u32(list)};
    case DW_FORM_data8:
        return (struct field){.number = cursor_u64(list)};
    case DW_FORM_data16:
        cursor_take(list, 16);
        break;
    case DW_FORM_block:
        cursor_take(list, cursor_uleb(list));
        break;
    default:
        cursor_fail(list);
    }
    return (struct field){0};
}

/* From DWARF 5 on, each list begins with the kinds and forms of its entries' fields. */
static void read_described_list(struct file_reader *reader, bool is_of_files)
{
    struct cursor *list = &reader->header.rest;
    uint8_t field_count = cursor_u8(list);
    const struct cursor description = *list;
    for (unsigned i = 0; i < 2U * field_count; i++)
        cursor_uleb(list);
    for (uint64_t left = cursor_uleb(list); left && field_count; left--) {
        struct cursor fields = description;
        const char *name = NULL;
        uint64_t directory = 0;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t kind = cursor_uleb(&fields);
            struct field field = read_field(reader, cursor_uleb(&fields));
            name = kind == DW_LNCT_path ? field.string : name;
            directory = kind == DW_LNCT_directory_index ? field.number : directory;
        }
        if (list->failed)
            return;
        if (is_of_files)
            array_push(&reader->files, in_directory(reader, directory, name));
        else
            add_directory(reader, name);
    }
}

struct line_files line_files_read(struct line_header header, struct unit *unit,
                                  struct arena *memory)
{
    struct file_reader reader = {.header = header, .sections = &unit->sections, .memory = memory};
    if (header.version >= 5) {
        read_described_list(&reader, false);
        read_described_list(&reader, true);
    } else {
        Dwarf_Attribute directory;
        read_old_lists(&reader,
                       dwarf_formstring(dwarf_attr(&unit->root, DW_AT_comp_dir, &directory)));
    }
    array_free(&reader.directories);
    return reader.files;
}
