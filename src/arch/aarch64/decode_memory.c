#include "arch/aarch64/decode.h"

/* The two-bit field that says how an immediate applies; the other two values only offset. */
enum {
    POST_INDEX = 1,
    PRE_INDEX = 3,
};

static bool is_vector(uint32_t word)
{
    return bit_is_set(word, 26);
}

static uint8_t item_register(uint32_t word, unsigned low)
{
    return is_vector(word) ? NO_REGISTER : a64_register(word, low);
}

static void note_offset_transfer(struct instruction *instruction, struct transfer *transfer,
                                 uint32_t indexing, int64_t offset)
{
    transfer->offset = indexing == POST_INDEX ? 0 : offset;
    transfer->write_back = indexing == POST_INDEX || indexing == PRE_INDEX ? offset : 0;
    note_transfer(instruction, transfer);
}

static void clobber_run(struct instruction *instruction, uint8_t first, unsigned count)
{
    for (unsigned number = first; number < first + count && number <= AARCH64_LR; number++)
        note_clobber(instruction, (uint8_t)number);
}

static bool decode_pair(uint32_t word, struct instruction *instruction)
{
    uint32_t width = bit_field(word, 31, 30);
    if (width == 3)
        return false;
    bool is_load = bit_is_set(word, 22);
    bool stores_tag = width == 1 && !is_vector(word) && !is_load;
    bool whole = !is_vector(word) && (width == 2 || stores_tag);
    struct transfer transfer = {
        .is_load = is_load,
        .whole_registers = whole,
        .base = a64_register_or_sp(word, 5),
        .item_size = whole ? 8 : 4,
        .count = 2,
        .registers = {item_register(word, 0), item_register(word, 10)},
    };
    if (is_vector(word))
        transfer.item_size = (uint8_t)(4 << width);
    int64_t scale = stores_tag ? 16 : transfer.item_size;
    note_offset_transfer(instruction, &transfer, bit_field(word, 24, 23),
                         signed_bit_field(word, 21, 15) * scale);
    return true;
}

static void decode_atomic(uint32_t word, struct instruction *instruction)
{
    if ((word & 0xfffffc00) == 0xf83fd000) /* ld64b */
        clobber_run(instruction, a64_register(word, 0), 8);
    else if ((word & 0xffe0ec00) == 0xf820a000) /* st64bv, st64bv0 */
        note_clobber(instruction, a64_register(word, 16));
    else
        note_clobber(instruction, a64_register(word, 0));
}

static void decode_single(uint32_t word, struct instruction *instruction)
{
    enum {
        ATOMIC = 0,
        REGISTER_OFFSET = 2
    };
    uint32_t width = bit_field(word, 31, 30);
    uint32_t operation = bit_field(word, 23, 22);
    uint32_t indexing = bit_field(word, 11, 10);
    bool is_prefetch = !is_vector(word) && width == 3 && operation == 2;
    struct transfer transfer = {
        .is_load = is_vector(word) ? operation % 2 : operation != 0,
        .whole_registers = !is_vector(word) && width == 3,
        .base = a64_register_or_sp(word, 5),
        .item_size = (uint8_t)(is_vector(word) && operation >= 2 ? 16 : 1 << width),
        .count = is_prefetch ? 0 : 1,
        .registers = {item_register(word, 0)},
    };
    if (bit_is_set(word, 24)) {
        transfer.offset = (int64_t)bit_field(word, 21, 10) * transfer.item_size;
        note_transfer(instruction, &transfer);
    } else if (!bit_is_set(word, 21)) {
        note_offset_transfer(instruction, &transfer, indexing, signed_bit_field(word, 20, 12));
    } else if (indexing == REGISTER_OFFSET) {
        note_indexed_transfer(instruction, &transfer);
    } else if (indexing == ATOMIC) {
        decode_atomic(word, instruction);
    } else { /* ldraa, ldrab */
        note_clobber(instruction, a64_register(word, 0));
        if (indexing == PRE_INDEX)
            note_clobber(instruction, transfer.base);
    }
}

static void decode_exclusive(uint32_t word, struct instruction *instruction)
{
    bool ordered = bit_is_set(word, 23);
    bool paired = bit_is_set(word, 21);
    if (paired && (ordered || !bit_is_set(word, 31))) { /* cas, casp */
        clobber_run(instruction, a64_register(word, 16), ordered ? 1 : 2);
    } else if (bit_is_set(word, 22)) {
        note_clobber(instruction, a64_register(word, 0));
        if (paired)
            note_clobber(instruction, a64_register(word, 10));
    } else if (!ordered) { /* a store's status */
        note_clobber(instruction, a64_register(word, 16));
    }
}

/* ld1 to ld4 and their stores. Assembly routines pop vectors with them. */
static void decode_structures(uint32_t word, struct instruction *instruction)
{
    static const uint8_t vectors[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    uint8_t base = a64_register_or_sp(word, 5);
    if (!bit_is_set(word, 23))
        return;
    if (bit_is_set(word, 24) || a64_register(word, 16) != NO_REGISTER)
        note_clobber(instruction, base);
    else
        note_move(instruction, base, base,
                  (int64_t)vectors[bit_field(word, 15, 12)] * (bit_is_set(word, 30) ? 16 : 8));
}

static void decode_tags(uint32_t word, struct instruction *instruction)
{
    uint8_t base = a64_register_or_sp(word, 5);
    uint32_t indexing = bit_field(word, 11, 10);
    if (indexing == POST_INDEX || indexing == PRE_INDEX)
        note_move(instruction, base, base, signed_bit_field(word, 20, 12) * 16);
    else if (indexing == 0 && bit_is_set(word, 22)) /* ldg, ldgm */
        note_clobber(instruction, a64_register(word, 0));
}

/* The encodings beside the literal loads, which later versions of the architecture filled. */
static void decode_extension(uint32_t word, struct instruction *instruction)
{
    if ((word & 0xff200000) == 0xd9200000) {
        decode_tags(word, instruction);
    } else if ((word & 0x3f200c00) == 0x19000000) { /* stlur, ldapur */
        if (bit_field(word, 23, 22))
            note_clobber(instruction, a64_register(word, 0));
    } else { /* cpy and set write all their operands; assume as much of the rest */
        note_clobber(instruction, a64_register(word, 0));
        note_clobber(instruction, a64_register_or_sp(word, 5));
        note_clobber(instruction, a64_register(word, 16));
    }
}

bool a64_decode_memory(uint32_t word, struct instruction *instruction)
{
    switch (bit_field(word, 29, 28)) {
    case 0:
        if (is_vector(word))
            decode_structures(word, instruction);
        else
            decode_exclusive(word, instruction);
        return true;
    case 1:
        if (bit_is_set(word, 24))
            decode_extension(word, instruction);
        else if (bit_field(word, 31, 30) != 3) /* a literal, unless only prefetched */
            note_clobber(instruction, item_register(word, 0));
        return true;
    case 2:
        return decode_pair(word, instruction);
    default:
        decode_single(word, instruction);
        return true;
    }
}
