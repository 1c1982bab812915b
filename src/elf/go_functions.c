#include "elf/go_functions.h"

enum {
    ENTRY_SIZE = 8, /* where the function starts in the text, and where it is described */
    LARGEST_PADDING = 64,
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
    cursor_u32(&header); /* padding, instruction size, word size */
    table->count = cursor_unsigned(&header, word);
    cursor_take(&header, word); /* the count of source files */
    table->text = cursor_unsigned(&header, word);
    struct cursor names = cursor_from(whole, cursor_unsigned(&header, word));
    cursor_take(&header, 3 * word); /* the tables of units, files and lines */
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

bool go_function_at(const struct go_table *table, uint64_t address, struct code_symbol *symbol)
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
    struct cursor description = cursor_from(table->functions, cursor_u32(&entry) + UINT64_C(4));
    const char *name = elf_string_at(table->names, cursor_u32(&description));
    if (offset < start || offset >= end || end > UINT64_MAX - table->text || description.failed ||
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
