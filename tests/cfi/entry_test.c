/* Pointers, CIEs and FDEs, and the index over them. */
#include "cfi/encoding.h"
#include "cfi/index.h"
#include "support/support.h"

enum {
    SECTION_ADDRESS = 0x10001,
    HEADER_ADDRESS = 0x8000,
};

/* After its id: version 1, the letters, alignments 1 and -8, return column 16, and the rest. */
#define CIE_WITH(...) BYTES(1, __VA_ARGS__)
#define FACTORS 1, 0x78, 16
#define USUAL_CIE CIE_WITH('z', 'R', 0, FACTORS, 1, DW_EH_PE_udata2, DW_CFA_nop)
#define WIDE_RANGE 0, 0x20, 0, 0, 0, 0, 0, 0, 0x30, 0, 0, 0, 0, 0, 0, 0

struct table_writer {
    struct text bytes;
    struct cfi_section section;
    bool wide;
};

static struct table_writer writer = {.section = {.address_size = 8}};

static void put(struct text *bytes, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        array_push(bytes, (char)(value >> 8 * i));
}

/* `cie` is the offset of an FDE's CIE, or -1 for a CIE. Returns the entry's offset. */
static uint64_t add_entry(int64_t cie, struct bytes body)
{
    uint64_t offset = writer.bytes.count;
    size_t size = writer.wide ? 8 : 4;
    if (writer.wide)
        put(&writer.bytes, DWARF3_LENGTH_64_BIT, 4);
    put(&writer.bytes, size + body.size, size);
    uint64_t relative = cie < 0 ? 0 : writer.bytes.count - (uint64_t)cie;
    put(&writer.bytes, writer.section.is_debug_frame ? (uint64_t)cie : relative, size);
    text_append(&writer.bytes, body.data, body.size);
    writer.section.bytes =
        (struct region){(const uint8_t *)writer.bytes.items, writer.bytes.count, SECTION_ADDRESS};
    return offset;
}

static uint64_t add_function(uint8_t start, uint8_t size)
{
    return add_entry(0, BYTES(start, 0, size, 0, 0));
}

static enum cfi_status read_pair(struct bytes cie, struct bytes body, struct fde *fde)
{
    uint64_t offset = add_entry((int64_t)add_entry(-1, cie), body);
    return cfi_read_fde(&writer.section, offset, fde);
}

/* Its range is 0x30 bytes at 0x2000, and its one instruction is DW_CFA_restore_state. */
static struct fde assert_pair(struct bytes cie, struct bytes body)
{
    struct fde fde;
    cr_assert_eq(read_pair(cie, body, &fde), CFI_FOUND);
    cr_assert(fde.start == 0x2000 && fde.size == 0x30);
    cr_assert(fde.code_alignment == 1 && fde.data_alignment == -8);
    cr_assert(fde.instructions.left == 1 && fde.instructions.next[0] == DW_CFA_restore_state);
    return fde;
}

Test(cfi_entry, reads_every_pointer_encoding)
{
    const struct {
        uint8_t encoding;
        struct bytes bytes;
        uint64_t value;
    } cases[] = {
        {DW_EH_PE_absptr, BYTES(1, 2, 3, 4, 5, 6, 7, 8), 0x0807060504030201},
        {DW_EH_PE_signed, BYTES(1, 0, 0, 0, 0, 0, 0, 0x80), 0x8000000000000001},
        {DW_EH_PE_uleb128, BYTES(0xff, 0x7f), 0x3fff},
        {DW_EH_PE_sleb128, BYTES(0xff, 0x7f), UINT64_MAX},
        {DW_EH_PE_udata2, BYTES(0xfe, 0xff), 0xfffe},
        {DW_EH_PE_sdata2, BYTES(0xfe, 0xff), UINT64_MAX - 1},
        {DW_EH_PE_udata4, BYTES(0xfe, 0xff, 0xff, 0xff), 0xfffffffe},
        {DW_EH_PE_sdata4, BYTES(0xfe, 0xff, 0xff, 0xff), UINT64_MAX - 1},
        {DW_EH_PE_udata8, BYTES(1, 0, 0, 0, 2, 0, 0, 0), 0x200000001},
        {DW_EH_PE_sdata8, BYTES(1, 0, 0, 0, 2, 0, 0, 0), 0x200000001},
        {DW_EH_PE_pcrel | DW_EH_PE_sleb128, BYTES(0x7e), SECTION_ADDRESS - 2},
        {DW_EH_PE_textrel | DW_EH_PE_uleb128, BYTES(5), 0x105},
        {DW_EH_PE_datarel | DW_EH_PE_uleb128, BYTES(5), 0x205},
        {DW_EH_PE_funcrel | DW_EH_PE_uleb128, BYTES(5), 0x305},
        {DW_EH_PE_aligned, BYTES(9, 9, 9, 9, 9, 9, 9, 5, 0, 0, 0, 0, 0, 0, 0), 5},
        {DW_EH_PE_indirect | DW_EH_PE_pcrel | DW_EH_PE_uleb128, BYTES(5), SECTION_ADDRESS + 5},
        {DW_EH_PE_omit, {0}, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bytes bytes = cases[i].bytes;
        struct cfi_section section = {
            {bytes.data, bytes.size, SECTION_ADDRESS}, false, 8, 0x100, 0x200};
        struct cursor cursor = cfi_cursor(bytes.data, bytes.size);
        cr_assert_eq(cfi_read_pointer(&section, &cursor, cases[i].encoding, 0x300), cases[i].value,
                     "case %zu", i);
        cr_assert(!cursor.failed && cursor.left == 0, "case %zu", i);
    }
}

Test(cfi_entry, pointers_wrap_at_the_address_size_and_unknown_encodings_fail)
{
    struct bytes bytes = BYTES(0xff, 0xff, 0xff, 0xff);
    struct cfi_section section = {{bytes.data, bytes.size, SECTION_ADDRESS}, .address_size = 4};
    struct cursor cursor = cfi_cursor(bytes.data, bytes.size);
    cr_assert_eq(cfi_read_pointer(&section, &cursor, DW_EH_PE_pcrel, 0), SECTION_ADDRESS - 1);
    static const uint8_t refused[] = {0x05, 0x0d, 0x60, DW_EH_PE_udata8};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        cursor = cfi_cursor(bytes.data, bytes.size);
        cfi_read_pointer(&section, &cursor, refused[i], 0);
        cr_assert(cursor.failed, "encoding %#x", refused[i]);
    }
}

Test(cfi_entry, reads_every_augmentation)
{
    struct bytes short_range = BYTES(0, 0x20, 0x30, 0, 0, DW_CFA_restore_state);
    struct bytes wide_range = BYTES(WIDE_RANGE, DW_CFA_restore_state);
    struct fde fde = assert_pair(USUAL_CIE, short_range);
    cr_assert(fde.return_column == 16 && !fde.signal_frame && fde.initial_instructions.left == 1);
    assert_pair(
        CIE_WITH('z', 'P', 'L', 'R', 0, FACTORS, 7, 0x9b, 1, 2, 3, 4, 0x1b, DW_EH_PE_udata2),
        BYTES(0, 0x20, 0x30, 0, 4, 1, 2, 3, 4, DW_CFA_restore_state));
    assert_pair(CIE_WITH('z', 'B', 'G', 'R', 0, FACTORS, 1, DW_EH_PE_udata2), short_range);
    assert_pair(CIE_WITH('z', 'R', 'X', 0, FACTORS, 3, DW_EH_PE_udata2, 7, 7), short_range);
    assert_pair(CIE_WITH(0, FACTORS), wide_range);
    assert_pair(CIE_WITH('e', 'h', 0, 1, 2, 3, 4, 5, 6, 7, 8, FACTORS), wide_range);
    cr_assert(assert_pair(CIE_WITH('z', 'R', 'S', 0, FACTORS, 1, DW_EH_PE_udata2), short_range)
                  .signal_frame);
    cr_assert(assert_pair(CIE_WITH('S', 0, FACTORS), wide_range).signal_frame);
}

Test(cfi_entry, reads_both_sections_in_both_widths_and_every_version)
{
    struct bytes range = BYTES(WIDE_RANGE, DW_CFA_restore_state);
    for (int variant = 0; variant < 4; variant++) {
        writer.wide = variant & 1;
        writer.section.is_debug_frame = variant & 2;
        cr_assert_eq(assert_pair(BYTES(1, 0, 1, 0x78, 0x81), range).return_column, 0x81);
        cr_assert_eq(assert_pair(BYTES(3, 0, 1, 0x78, 0x81, 1), range).return_column, 0x81);
        assert_pair(BYTES(4, 0, 8, 0, FACTORS), range);
        assert_pair(BYTES(4, 0, 4, 0, FACTORS),
                    BYTES(0, 0x20, 0, 0, 0x30, 0, 0, 0, DW_CFA_restore_state));
    }
}

Test(cfi_entry, refuses_what_it_cannot_be_sure_of)
{
    const struct bytes cies[] = {
        BYTES(2, 0, FACTORS),
        BYTES(4, 0, 3, 0, FACTORS),
        BYTES(4, 0, 8, 4, FACTORS),
        BYTES(1, 'z', 'R'),
        CIE_WITH('X', 0, FACTORS),
        CIE_WITH('z', 'X', 'R', 0, FACTORS, 1, DW_EH_PE_udata2),
        CIE_WITH('z', 'R', 0, FACTORS, 0),
        CIE_WITH('z', 'R', 0, FACTORS, 9, DW_EH_PE_udata2),
        CIE_WITH('z', 'R', 0, FACTORS, 1, 0x07),
        CIE_WITH('z', 'R', 0, FACTORS, 1, DW_EH_PE_indirect | DW_EH_PE_udata2),
    };
    struct fde fde;
    for (size_t i = 0; i < COUNT_OF(cies); i++)
        cr_assert_eq(read_pair(cies[i], BYTES(WIDE_RANGE, 0), &fde), CFI_MALFORMED, "CIE %zu", i);
    cr_assert_eq(read_pair(USUAL_CIE, BYTES(0, 0x20, 0x30), &fde), CFI_MALFORMED);
    cr_assert_eq(read_pair(USUAL_CIE, BYTES(0, 0x20, 0x30, 0, 9), &fde), CFI_MALFORMED);
}

Test(cfi_entry, bounds_the_fields_of_a_cie_but_not_its_instructions)
{
    uint8_t cie[1000] = {1, 0, FACTORS};
    struct fde fde;
    cr_assert_eq(read_pair((struct bytes){cie, sizeof cie}, BYTES(WIDE_RANGE), &fde), CFI_FOUND);
    cr_expect_eq(fde.initial_instructions.left, sizeof cie - 5);
    memset(cie + 1, 'B', sizeof cie / 2);
    cr_expect_eq(read_pair((struct bytes){cie, sizeof cie}, BYTES(WIDE_RANGE), &fde),
                 CFI_MALFORMED);
}

Test(cfi_entry, refuses_a_cut_entry_and_one_that_points_at_no_cie)
{
    add_entry(-1, USUAL_CIE);
    uint64_t function = add_function(1, 1);
    struct fde fde;
    cr_assert_eq(cfi_read_fde(&writer.section, 0, &fde), CFI_ABSENT);
    for (struct cfi_section cut = writer.section; cut.bytes.size-- > function;) {
        cr_assert_eq(cfi_read_fde(&cut, function, &fde), CFI_MALFORMED);
        cr_assert_eq(cfi_next_entry(&cut, function), cut.bytes.size);
    }
    const int64_t targets[] = {(int64_t)function, 1000};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        uint64_t offset = add_entry(targets[i], BYTES(WIDE_RANGE, 0));
        cr_assert_eq(cfi_read_fde(&writer.section, offset, &fde), CFI_MALFORMED);
    }
}

/* -1 if there is none. */
static int64_t start_at(struct text header, uint64_t address)
{
    struct cfi_index index;
    cfi_index_build(&index, writer.section,
                    (struct region){(const uint8_t *)header.items, header.count, HEADER_ADDRESS});
    struct fde fde;
    enum cfi_status status = cfi_index_find(&index, address, &fde);
    cfi_index_free(&index);
    cr_assert_neq(status, CFI_MALFORMED);
    return status == CFI_FOUND ? (int64_t)fde.start : -1;
}

Test(cfi_index, finds_the_same_with_the_linkers_table_without_it_and_with_a_cut_one)
{
    /* In the table's order, with an empty function after the one whose start it shares. */
    static const uint8_t ranges[][2] = {{10, 10}, {20, 5}, {20, 0}, {40, 1}};
    add_entry(-1, USUAL_CIE);
    uint64_t offsets[COUNT_OF(ranges)];
    for (size_t i = COUNT_OF(ranges); i-- > 0;)
        offsets[i] = add_function(ranges[i][0], ranges[i][1]);
    struct text header = {0};
    text_append(&header,
                (uint8_t[]){1, DW_EH_PE_omit, DW_EH_PE_uleb128, DW_EH_PE_datarel | DW_EH_PE_sdata4,
                            COUNT_OF(ranges)},
                5);
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        put(&header, (uint64_t)ranges[i][0] - HEADER_ADDRESS, 4);
        put(&header, SECTION_ADDRESS + offsets[i] - HEADER_ADDRESS, 4);
    }
    static const int64_t expected[][2] = {{9, -1},  {10, 10}, {19, 10}, {20, 20},
                                          {24, 20}, {25, -1}, {40, 40}, {41, -1}};
    const struct text headers[] = {header, {0}, {header.items, header.count - 1, 0}};
    for (size_t way = 0; way < COUNT_OF(headers); way++)
        for (size_t i = 0; i < COUNT_OF(expected); i++)
            cr_assert_eq(start_at(headers[way], (uint64_t)expected[i][0]), expected[i][1],
                         "way %zu, case %zu", way, i);
    array_free(&header);
}

Test(cfi_index, passes_over_discarded_functions_and_malformed_entries)
{
    writer.section.is_debug_frame = true;
    add_entry(-1, USUAL_CIE);
    add_function(0, 100);
    add_entry(0, BYTES(1));
    add_function(50, 10);
    cr_assert_eq(start_at((struct text){0}, 5), -1);
    cr_assert_eq(start_at((struct text){0}, 55), 50);
}
