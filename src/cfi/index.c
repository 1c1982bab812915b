#include "cfi/index.h"

#include <dwarf.h>

enum {
    LINKER_FIELD_SIZE = 4,
    LINKER_ENTRY_SIZE = 2 * LINKER_FIELD_SIZE,
};

/* Every linker writes this one encoding. With any other, the entries are read instead. */
static struct region read_linker_table(struct region header, uint8_t address_size)
{
    struct cfi_section section = {
        .bytes = header, .address_size = address_size, .data_base = header.address};
    struct cursor cursor = cfi_cursor(header.data, header.size);
    uint8_t version = cursor_u8(&cursor);
    uint8_t frame_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);
    uint8_t table_encoding = cursor_u8(&cursor);
    cfi_read_pointer(&section, &cursor, frame_encoding, 0);
    uint64_t count = cfi_read_pointer(&section, &cursor, count_encoding, 0);
    if (version != 1 || table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        count > cursor.left / LINKER_ENTRY_SIZE)
        return (struct region){0};
    return (struct region){cursor.next, (size_t)count * LINKER_ENTRY_SIZE, header.address};
}

static int compare_positions(const void *left, const void *right)
{
    const struct fde_position *a = left;
    const struct fde_position *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->offset, b->offset);
}

static void collect_positions(struct cfi_index *index)
{
    const struct cfi_section *section = &index->section;
    bool sorted = true;
    for (uint64_t offset = 0; offset < section->bytes.size;
         offset = cfi_next_entry(section, offset)) {
        struct fde fde;
        if (cfi_read_fde(section, offset, &fde) != CFI_FOUND || fde.size == 0)
            continue;
        /* Linkers leave discarded functions in .debug_frame at address 0, over live code. */
        if (section->is_debug_frame && fde.start == 0)
            continue;
        if (index->positions.count && array_last(&index->positions)->start > fde.start)
            sorted = false;
        array_push(&index->positions, (struct fde_position){fde.start, offset});
    }
    if (!sorted)
        array_sort(&index->positions, compare_positions);
}

void cfi_index_build(struct cfi_index *index, struct cfi_section section, struct region header)
{
    *index = (struct cfi_index){
        .section = section,
        .linker_table = read_linker_table(header, section.address_size),
    };
    if (!index->linker_table.size)
        collect_positions(index);
}

void cfi_index_free(struct cfi_index *index)
{
    array_free(&index->positions);
}

static uint64_t linker_field(const struct cfi_index *index, size_t field)
{
    const uint8_t *data = index->linker_table.data + field * LINKER_FIELD_SIZE;
    int64_t relative = sign_extend(load_little_endian(data, LINKER_FIELD_SIZE), 32);
    return index->linker_table.address + (uint64_t)relative;
}

static struct fde_position position_at(const struct cfi_index *index, size_t i)
{
    if (index->positions.count)
        return index->positions.items[i];
    return (struct fde_position){linker_field(index, 2 * i),
                                 linker_field(index, 2 * i + 1) - index->section.bytes.address};
}

enum cfi_status cfi_index_find(const struct cfi_index *index, uint64_t address, struct fde *fde)
{
    size_t count = index->positions.count + index->linker_table.size / LINKER_ENTRY_SIZE;
    if (count == 0 || position_at(index, 0).start > address)
        return CFI_ABSENT;
    size_t last_before = 0;
    for (; count > 1; count -= count / 2) {
        size_t middle = last_before + count / 2;
        last_before = position_at(index, middle).start <= address ? middle : last_before;
    }
    struct fde_position position = position_at(index, last_before);
    if (cfi_read_fde(&index->section, position.offset, fde) != CFI_FOUND)
        return CFI_MALFORMED;
    /* An empty function can share its start with the next one, and be listed after it. */
    if (fde->size == 0 && last_before > 0 &&
        cfi_read_fde(&index->section, position_at(index, last_before - 1).offset, fde) != CFI_FOUND)
        return CFI_MALFORMED;
    return address - fde->start < fde->size ? CFI_FOUND : CFI_ABSENT;
}
