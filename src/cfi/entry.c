#include "cfi/entry.h"

#include <dwarf.h>

enum {
    FORMAT_BITS = 0x0f,
    BASE_BITS = 0x70,
    /* Each FDE reads its CIE's fields again, so their size is bounded. Real ones take under 40. */
    LARGEST_CIE_FIELDS = 256,
};

static uint64_t read_format(struct cursor *cursor, uint8_t format, uint8_t address_size)
{
    switch (format) {
    case DW_EH_PE_absptr:
        return cursor_unsigned(cursor, address_size);
    case DW_EH_PE_signed:
        return (uint64_t)cursor_signed(cursor, address_size);
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(cursor);
    case DW_EH_PE_udata2:
    case DW_EH_PE_udata4:
    case DW_EH_PE_udata8:
        return cursor_unsigned(cursor, 2U << (format - DW_EH_PE_udata2));
    case DW_EH_PE_sdata2:
    case DW_EH_PE_sdata4:
    case DW_EH_PE_sdata8:
        return (uint64_t)cursor_signed(cursor, 2U << (format - DW_EH_PE_sdata2));
    default:
        cursor_fail(cursor);
        return 0;
    }
}

uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor,
                          uint8_t encoding, uint64_t function_start)
{
    if (encoding == DW_EH_PE_omit || cursor->failed)
        return 0;
    uint64_t here = section->bytes.address + (uint64_t)(cursor->next - section->bytes.data);
    uint64_t base = 0;
    switch (encoding & BASE_BITS) {
    case DW_EH_PE_absptr:
        break;
    case DW_EH_PE_pcrel:
        base = here;
        break;
    case DW_EH_PE_textrel:
        base = section->text_base;
        break;
    case DW_EH_PE_datarel:
        base = section->data_base;
        break;
    case DW_EH_PE_funcrel:
        base = function_start;
        break;
    case DW_EH_PE_aligned:
        cursor_take(cursor, -here % section->address_size);
        break;
    default:
        cursor_fail(cursor);
    }
    uint64_t value = base + read_format(cursor, encoding & FORMAT_BITS, section->address_size);
    return low_bytes(value, section->address_size);
}

struct entry {
    struct cursor body; /* what follows the id */
    bool is_cie;
    uint64_t cie_offset;
    uint64_t end;
};

static enum cfi_status read_entry(const struct cfi_section *section, uint64_t offset,
                                  struct entry *entry)
{
    struct cursor cursor = cfi_cursor(section->bytes.data, section->bytes.size);
    cursor_take(&cursor, offset);
    uint64_t length = cursor_u32(&cursor);
    bool wide = length == DWARF3_LENGTH_64_BIT;
    if (wide)
        length = cursor_u64(&cursor);
    uint64_t id_offset = section->bytes.size - cursor.left;
    entry->body = cursor_split(&cursor, length);
    entry->end = section->bytes.size - cursor.left;
    if (cursor.failed)
        return CFI_MALFORMED;
    if (length == 0)
        return CFI_ABSENT;
    size_t id_size = wide ? 8 : 4;
    uint64_t id = cursor_unsigned(&entry->body, id_size);
    entry->is_cie = id == (section->is_debug_frame ? low_bytes(UINT64_MAX, id_size) : 0);
    entry->cie_offset = section->is_debug_frame ? id : id_offset - id;
    return entry->body.failed ? CFI_MALFORMED : CFI_FOUND;
}

uint64_t cfi_next_entry(const struct cfi_section *section, uint64_t offset)
{
    struct entry entry;
    read_entry(section, offset, &entry);
    return entry.end;
}

/* The data has a length, so letters from an unknown one on can be passed over. */
static bool read_augmentation(const char *letters, struct cursor data, struct fde *fde)
{
    for (; *letters && strchr("RPLSBG", *letters); letters++) {
        if (*letters == 'R')
            fde->pointer_encoding = cursor_u8(&data);
        else if (*letters == 'P')
            cfi_read_pointer(fde->section, &data, cursor_u8(&data), 0);
        else if (*letters == 'L')
            cursor_u8(&data);
        else if (*letters == 'S')
            fde->signal_frame = true;
    }
    return !data.failed && !strchr(letters, 'R');
}

static bool read_cie(uint64_t offset, struct fde *fde, bool *has_augmentation_data)
{
    struct entry cie;
    if (read_entry(fde->section, offset, &cie) != CFI_FOUND || !cie.is_cie)
        return false;
    struct cursor fields = cie.body;
    fields.left = MIN(fields.left, (size_t)LARGEST_CIE_FIELDS);
    uint8_t version = cursor_u8(&fields);
    const char *augmentation = cursor_string(&fields);
    if (version != 1 && version != 3 && version != 4)
        return false;
    if (strncmp(augmentation, "eh", 2) == 0) {
        cursor_take(&fields, fde->address_size);
        augmentation += 2;
    }
    if (version == 4) {
        fde->address_size = cursor_u8(&fields);
        uint8_t segment_size = cursor_u8(&fields);
        if ((fde->address_size != 4 && fde->address_size != 8) || segment_size)
            return false;
    }
    fde->code_alignment = cursor_uleb(&fields);
    fde->data_alignment = cursor_sleb(&fields);
    fde->return_column = version == 1 ? cursor_u8(&fields) : cursor_uleb(&fields);
    fde->pointer_encoding = fde->address_size == 4 ? DW_EH_PE_udata4 : DW_EH_PE_udata8;
    *has_augmentation_data = augmentation[0] == 'z';
    if (*has_augmentation_data) {
        if (!read_augmentation(augmentation + 1, cursor_split(&fields, cursor_uleb(&fields)), fde))
            return false;
    } else if (augmentation[strspn(augmentation, "SBG")] == '\0') {
        /* In .debug_frame the letters that have no data come without a "z". */
        fde->signal_frame = strchr(augmentation, 'S') != NULL;
    } else {
        return false;
    }
    cursor_take(&cie.body, (uint64_t)(fields.next - cie.body.next));
    fde->initial_instructions = cie.body;
    /* An indirect start would lie in writable memory, which is not recorded. */
    return !fields.failed && !(fde->pointer_encoding & DW_EH_PE_indirect);
}

enum cfi_status cfi_read_fde(const struct cfi_section *section, uint64_t offset, struct fde *fde)
{
    struct entry entry;
    enum cfi_status status = read_entry(section, offset, &entry);
    if (status != CFI_FOUND)
        return status;
    if (entry.is_cie)
        return CFI_ABSENT;
    *fde = (struct fde){.section = section, .address_size = section->address_size};
    bool has_augmentation_data;
    if (!read_cie(entry.cie_offset, fde, &has_augmentation_data))
        return CFI_MALFORMED;
    fde->start = cfi_read_pointer(section, &entry.body, fde->pointer_encoding, 0);
    fde->size = cfi_read_pointer(section, &entry.body, fde->pointer_encoding & FORMAT_BITS, 0);
    if (has_augmentation_data)
        cursor_take(&entry.body, cursor_uleb(&entry.body));
    fde->instructions = entry.body;
    return entry.body.failed ? CFI_MALFORMED : CFI_FOUND;
}
