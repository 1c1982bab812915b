#include "elf/go_functions.h"

enum {
    ENTRY_SIZE = 8, /* where the function starts in the text, and where it is described */
    LARGEST_PADDING = 64,
};

/* In a function's description. */
enum {
    OFFSET_OF_NAME = 4,
    OFFSET_OF_FRAME_SIZES = 16,
    OFFSET_OF_FLAGS_IN_1_18 = 37,
    OFFSET_OF_FLAGS_IN_1_20 = 41,
};

static const uint32_t magic_of_1_18 = 0xfffffff0;
static const uint32_t magic_of_1_20 = 0xfffffff1;

static struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor;
}

static uint32_t start_of(const struct go_table *table, uint64_t index)
{
    struct cursor entry = cursor_from(table->functions, index * ENTRY_SIZE);
    return cursor_u32(&entry);
}

static bool read_table(const struct elf_file *file, struct go_table *table)
{
    struct region section = elf_file_section(file, ".gopclntab");
    if (!section.size)
        section = elf_file_section(file, ".data.rel.ro.gopclntab");
    struct cursor whole = cursor_over(section.data, section.size, file->swapped);
    struct cursor header = whole;
    uint32_t magic = cursor_u32(&header);
    size_t word = file->word_size;
    cursor_u16(&header); /* padding */
    table->pc_unit = cursor_u8(&header);
    cursor_u8(&header); /* the word size */
    table->offset_of_flags =
        magic == magic_of_1_18 ? OFFSET_OF_FLAGS_IN_1_18 : OFFSET_OF_FLAGS_IN_1_20;
    table->count = cursor_unsigned(&header, word);
    cursor_take(&header, word); /* the count of source files */
    table->text = cursor_unsigned(&header, word);
    struct cursor names = cursor_from(whole, cursor_unsigned(&header, word));
    cursor_take(&header, 2 * word); /* the tables of units and files */
    table->values = cursor_from(whole, cursor_unsigned(&header, word));
    table->functions = cursor_from(whole, cursor_unsigned(&header, word));
    table->names = elf_string_table((struct bytes){names.next, names.left});
    if (header.failed || (magic != magic_of_1_18 && magic != magic_of_1_20) ||
        table->count >= table->functions.left / ENTRY_SIZE)
        return false;
    if (table->text)
        return true;
    /* Left to be filled in at run time. It is that of .text if Go's functions are all there is. */
    struct region text = elf_file_section(file, ".text");
    table->text = text.address;
    return text.size - start_of(table, table->count) < LARGEST_PADDING;
}

struct go_table go_table_of(const struct elf_file *file)
{
    struct go_table table;
    return read_table(file, &table) ? table : (struct go_table){0};
}

static bool find_function(const struct go_table *table, uint64_t address,
                          struct code_symbol *symbol, struct cursor *description)
{
    if (!table->count)
        return false;
    uint64_t offset = address - table->text;
    uint64_t index = 0;
    for (uint64_t end = table->count; end - index > 1;) {
        uint64_t middle = (index + end) / 2;
        if (start_of(table, middle) <= offset)
            index = middle;
        else
            end = middle;
    }
    uint32_t start = start_of(table, index);
    uint32_t end = start_of(table, index + 1);
    struct cursor entry = cursor_from(table->functions, index * ENTRY_SIZE + 4);
    *description = cursor_from(table->functions, cursor_u32(&entry));
    struct cursor field = cursor_from(*description, OFFSET_OF_NAME);
    const char *name = elf_string_at(table->names, cursor_u32(&field));
    if (offset < start || offset >= end || end > UINT64_MAX - table->text || field.failed ||
        !name[0])
        return false;
    *symbol = (struct code_symbol){
        .address = table->text + start,
        .size = end - start,
        .name = name,
        .valid_until = table->text + end,
        .has_size = true,
    };
    return true;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct code_symbol *symbol)
{
    struct cursor description;
    return find_function(table, address, symbol, &description);
}

bool go_frame_size_at(const struct go_table *table, uint64_t address, uint32_t *size)
{
    struct code_symbol function;
    struct cursor description;
    if (!find_function(table, address, &function, &description))
        return false;
    struct cursor flags = cursor_from(description, table->offset_of_flags);
    struct cursor field = cursor_from(description, OFFSET_OF_FRAME_SIZES);
    uint32_t start = cursor_u32(&field);
    if (cursor_u8(&flags) || flags.failed || !start)
        return false;
    /* Each entry is a change to the value, with its sign in the lowest bit, and a length of code.
     */
    struct cursor entries = cursor_from(table->values, start);
    *size = UINT32_MAX;
    for (uint64_t end = function.address, change; (change = cursor_uleb(&entries));) {
        *size += (uint32_t)(change >> 1 ^ -(change & 1));
        end += cursor_uleb(&entries) * table->pc_unit;
        if (address < end)
            return *size <= INT32_MAX && !entries.failed;
    }
    return false;
}
