#include "arch/arm/operations.h"

#define NOP 0xf3af8000U

static uint8_t destination(uint32_t word)
{
    return arm_optional_register(word, 8);
}

/* mov and mvn are orr and orn without a first operand. */
static enum arm_operation data_operation(uint32_t word)
{
    static const enum arm_operation operations[16] = {
        [0] = ARM_AND, [1] = ARM_BIC, [2] = ARM_MOV, [3] = ARM_MVN, [8] = ARM_ADD, [13] = ARM_SUB,
    };
    enum arm_operation operation = operations[bit_field(word, 24, 21)];
    bool is_move = operation == ARM_MOV || operation == ARM_MVN;
    return is_move && arm_register(word, 16) != ARM_PC ? ARM_OTHER : operation;
}

static uint32_t plain_immediate(uint32_t word)
{
    return bit_field(word, 26, 26) << 11 | bit_field(word, 14, 12) << 8 | bit_field(word, 7, 0);
}

static uint32_t modified_immediate(uint32_t word)
{
    static const uint32_t repeats[4] = {1, 0x00010001, 0x01000100, 0x01010101};
    uint32_t code = plain_immediate(word);
    if (code < 0x400)
        return bit_field(code, 7, 0) * repeats[code >> 8];
    return rotate_right(0x80 | bit_field(code, 6, 0), code >> 7);
}

static void decode_plain_immediate(uint32_t word, struct instruction *instruction)
{
    enum {
        ADDW = 0x00,
        MOVW = 0x04,
        SUBW = 0x0a,
        MOVT = 0x0c,
        BFI = 0x16
    };
    uint32_t operation = bit_field(word, 24, 20);
    uint8_t subject = destination(word);
    uint8_t base = arm_register(word, 16);
    bool clears_low_bits = operation == BFI && base == ARM_PC && (word & 0x70c0) == 0;
    if (operation == ADDW || operation == SUBW)
        arm_note_immediate(instruction, operation == ADDW ? ARM_ADD : ARM_SUB, subject, base,
                           plain_immediate(word));
    else if (operation == MOVW || operation == MOVT)
        arm_note_half(instruction, subject, operation == MOVT,
                      bit_field(word, 19, 16) << 12 | plain_immediate(word));
    else if (clears_low_bits)
        arm_note_immediate(instruction, ARM_AND, subject, subject, ~1U << bit_field(word, 4, 0));
    else
        note_clobber(instruction, subject);
}

static int64_t far_distance(uint32_t word)
{
    uint32_t sign = bit_field(word, 26, 26);
    uint32_t top = sign << 2 | (bit_field(word, 13, 13) ^ sign ^ 1) << 1 |
                   (bit_field(word, 11, 11) ^ sign ^ 1);
    return sign_extend(top << 22 | bit_field(word, 25, 16) << 12 | bit_field(word, 10, 0) << 1, 25);
}

static int64_t conditional_distance(uint32_t word)
{
    uint32_t top =
        bit_field(word, 26, 26) << 2 | bit_field(word, 11, 11) << 1 | bit_field(word, 13, 13);
    return sign_extend(top << 18 | bit_field(word, 21, 16) << 12 | bit_field(word, 10, 0) << 1, 21);
}

static bool decode_control(uint32_t word, uint64_t pc, struct instruction *instruction)
{
    bool links = bit_is_set(word, 14);
    if (bit_is_set(word, 12)) {
        arm_note_branch(instruction, links ? FLOW_CALL : FLOW_JUMP, pc, far_distance(word));
    } else if (links) { /* blx */
        arm_note_branch(instruction, FLOW_CALL, pc & ~(uint64_t)3, far_distance(word));
        return !bit_is_set(word, 0);
    } else if (bit_field(word, 25, 23) != 7) {
        instruction->conditional = true;
        arm_note_branch(instruction, FLOW_JUMP, pc, conditional_distance(word));
    } else if (bit_is_set(word, 26)) { /* udf */
        instruction->flow = FLOW_STOP;
    } else if (bit_field(word, 22, 21) == 3) { /* mrs */
        note_clobber(instruction, destination(word));
    }
    return true;
}

static void decode_exclusive(uint32_t word, struct instruction *instruction)
{
    bool has_offset = !bit_is_set(word, 23);
    if (!bit_is_set(word, 20)) { /* a store's status */
        note_clobber(instruction, arm_optional_register(word, has_offset ? 8 : 0));
    } else if (!has_offset && bit_field(word, 7, 5) == 0) { /* tbb, tbh */
        instruction->flow = FLOW_SWITCH;
    } else {
        note_clobber(instruction, arm_optional_register(word, 12));
        note_clobber(instruction, arm_optional_register(word, 8));
    }
}

static bool decode_several(uint32_t word, struct instruction *instruction)
{
    struct arm_indexing indexing = arm_indexing_of(word);
    if (!bit_is_set(word, 22)) {
        arm_decode_multiple(word, instruction);
        return indexing.before != indexing.upward && !bit_is_set(word, ARM_SP);
    }
    if (indexing.before || indexing.writes_back)
        arm_note_transfer(instruction,
                          arm_dual_transfer(bit_is_set(word, 20), arm_register(word, 12),
                                            arm_register(word, 8), arm_register(word, 16)),
                          indexing, ARM_WORD_SIZE * bit_field(word, 7, 0));
    else
        decode_exclusive(word, instruction);
    return true;
}

static bool decode_single(uint32_t word, struct instruction *instruction)
{
    unsigned size = 1U << bit_field(word, 22, 21);
    bool is_load = bit_is_set(word, 20);
    if (!is_load && bit_is_set(word, 24)) {
        arm_decode_structures(word, instruction);
        return true;
    }
    /* A narrower load into pc is a prefetch. */
    uint8_t subject =
        size == ARM_WORD_SIZE ? arm_register(word, 12) : arm_optional_register(word, 12);
    struct transfer transfer = arm_single_transfer(is_load, subject, arm_register(word, 16), size);
    if (bit_is_set(word, 23) || transfer.base == ARM_PC) {
        struct arm_indexing indexing = {.before = true, .upward = bit_is_set(word, 23)};
        arm_note_transfer(instruction, transfer, indexing, bit_field(word, 11, 0));
    } else if (bit_is_set(word, 11)) {
        struct arm_indexing indexing = {bit_is_set(word, 10), bit_is_set(word, 9),
                                        bit_is_set(word, 8)};
        arm_note_transfer(instruction, transfer, indexing, bit_field(word, 7, 0));
    } else {
        note_indexed_transfer(instruction, &transfer);
    }
    return size <= ARM_WORD_SIZE;
}

static bool decode_immediate_or_control(uint32_t word, uint64_t pc, struct instruction *instruction)
{
    if (bit_is_set(word, 15))
        return decode_control(word, pc, instruction);
    if (bit_is_set(word, 25))
        decode_plain_immediate(word, instruction);
    else
        arm_note_immediate(instruction, data_operation(word), destination(word),
                           arm_register(word, 16), modified_immediate(word));
    return true;
}

bool thumb_decode_wide(uint32_t word, uint64_t pc, struct instruction *instruction)
{
    instruction->padding = word == NOP;
    switch (bit_field(word, 28, 25)) {
    case 0x4:
        return decode_several(word, instruction);
    case 0x5:
        arm_note_register(instruction, data_operation(word), destination(word),
                          arm_register(word, 16),
                          word & 0x70f0 ? NO_REGISTER : arm_register(word, 0));
        return !bit_is_set(word, 15);
    case 0x6:
    case 0x7:
    case 0xe:
    case 0xf:
        if (bit_field(word, 25, 24) != 3) /* else vector arithmetic */
            arm_decode_coprocessor(word, instruction);
        return true;
    case 0xc:
        return decode_single(word, instruction);
    case 0xd: /* shifts, extensions, products and quotients */
        note_clobber(instruction, destination(word));
        if (bit_field(word, 24, 23) == 3)
            note_clobber(instruction, arm_optional_register(word, 12));
        return true;
    default:
        return decode_immediate_or_control(word, pc, instruction);
    }
}
