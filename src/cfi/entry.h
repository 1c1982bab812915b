/* The entries of .eh_frame and .debug_frame, parsed in place. Nothing here allocates. */
#pragma once

#include "base/cursor.h"

struct cfi_section {
    struct region bytes;
    bool is_debug_frame;
    uint8_t address_size;
    uint64_t text_base, data_base; /* for DW_EH_PE_textrel and DW_EH_PE_datarel */
};

/* An FDE, with what it needs from its CIE. It borrows the section. */
struct fde {
    const struct cfi_section *section;
    uint64_t start, size; /* of the code that it describes */
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    uint8_t address_size;
    uint8_t pointer_encoding;
    bool signal_frame;
    struct cursor initial_instructions, instructions;
};

enum cfi_status {
    CFI_FOUND,
    CFI_ABSENT,
    CFI_MALFORMED,
};

/* The entry at `offset`; CFI_ABSENT if it is a CIE or a terminator. */
enum cfi_status cfi_read_fde(const struct cfi_section *section, uint64_t offset, struct fde *fde);

/* Where the entry after the one at `offset` starts; the section's size if there is none. */
uint64_t cfi_next_entry(const struct cfi_section *section, uint64_t offset);

/*
 * A pointer in a DW_EH_PE encoding, from a cursor within the section. An indirect pointer gives
 * the address of its slot. An unknown encoding fails the cursor.
 */
uint64_t cfi_read_pointer(const struct cfi_section *section, struct cursor *cursor,
                          uint8_t encoding, uint64_t function_start);

static inline struct cursor cfi_cursor(const uint8_t *data, size_t size)
{
    return cursor_over(data, size, HOST_IS_BIG_ENDIAN);
}
