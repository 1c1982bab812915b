#include "arch/arm/operations.h"

#define NOP 0xe320f000U

static void clobber_field(struct instruction *instruction, uint32_t word, unsigned low)
{
    note_clobber(instruction, arm_optional_register(word, low));
}

/* A comparison that would set no flags: these encodings hold other instructions. */
static bool is_miscellaneous(uint32_t word)
{
    return (word & 0x01900000) == 0x01000000;
}

static void decode_data(uint32_t word, struct instruction *instruction)
{
    static const enum arm_operation operations[16] = {
        [0] = ARM_AND, [2] = ARM_SUB, [4] = ARM_ADD, [13] = ARM_MOV, [14] = ARM_BIC, [15] = ARM_MVN,
    };
    enum arm_operation operation = operations[bit_field(word, 24, 21)];
    uint8_t subject = arm_register(word, 12);
    uint8_t base = arm_register(word, 16);
    if (bit_field(word, 24, 23) == 2) /* a comparison */
        return;
    if (bit_is_set(word, 25))
        arm_note_immediate(instruction, operation, subject, base, a32_immediate(word));
    else
        arm_note_register(instruction, operation, subject, base,
                          bit_field(word, 11, 4) ? NO_REGISTER : arm_register(word, 0));
}

static void decode_multiply(uint32_t word, bool is_long, struct instruction *instruction)
{
    clobber_field(instruction, word, 16);
    if (is_long)
        clobber_field(instruction, word, 12);
}

static void decode_miscellaneous(uint32_t word, struct instruction *instruction)
{
    uint32_t operation = bit_field(word, 22, 21);
    uint32_t kind = bit_field(word, 7, 4);
    if (kind >= 8)
        decode_multiply(word, operation == 2, instruction);
    else if (operation == 1 && (kind == 1 || kind == 3))
        arm_note_exchange(instruction, arm_register(word, 0), kind == 3);
    else if (kind >= 6) /* eret, bkpt, hlt */
        instruction->flow = FLOW_STOP;
    else /* mrs, clz, crc32, qadd */
        clobber_field(instruction, word, 12);
}

static uint8_t partner_of(uint8_t first)
{
    return first | 1;
}

static void decode_exclusive(uint32_t word, struct instruction *instruction)
{
    clobber_field(instruction, word, 12);
    if (bit_field(word, 23, 20) == 0xb) /* ldrexd */
        note_clobber(instruction, partner_of(arm_register(word, 12)));
}

static void decode_transfer(uint32_t word, struct transfer transfer, bool has_immediate,
                            uint32_t immediate, struct instruction *instruction)
{
    struct arm_indexing indexing = arm_indexing_of(word);
    if (has_immediate) {
        arm_note_transfer(instruction, transfer, indexing, immediate);
        return;
    }
    note_indexed_transfer(instruction, &transfer);
    if (indexing.writes_back || !indexing.before)
        note_clobber(instruction, transfer.base);
}

/* Halfwords, signed bytes and pairs. */
static void decode_extra_transfer(uint32_t word, struct instruction *instruction)
{
    enum {
        HALF = 1,
        LOAD_PAIR_OR_BYTE = 2
    };
    uint32_t kind = bit_field(word, 6, 5);
    uint8_t subject = arm_register(word, 12);
    uint8_t base = arm_register(word, 16);
    bool is_load = bit_is_set(word, 20);
    struct transfer transfer =
        is_load || kind == HALF
            ? arm_single_transfer(is_load, subject, base, kind == LOAD_PAIR_OR_BYTE ? 1 : 2)
            : arm_dual_transfer(kind == LOAD_PAIR_OR_BYTE, subject, partner_of(subject), base);
    decode_transfer(word, transfer, bit_is_set(word, 22),
                    bit_field(word, 11, 8) << 4 | bit_field(word, 3, 0), instruction);
}

static void decode_register_group(uint32_t word, struct instruction *instruction)
{
    if ((word & 0x90) != 0x90) {
        if (is_miscellaneous(word))
            decode_miscellaneous(word, instruction);
        else
            decode_data(word, instruction);
    } else if (bit_field(word, 6, 5)) {
        decode_extra_transfer(word, instruction);
    } else if (bit_is_set(word, 24)) {
        decode_exclusive(word, instruction);
    } else {
        decode_multiply(word, bit_field(word, 23, 21) >= 2 && bit_field(word, 23, 21) != 3,
                        instruction);
    }
}

static void decode_immediate_group(uint32_t word, struct instruction *instruction)
{
    if (!is_miscellaneous(word))
        decode_data(word, instruction);
    else if (!bit_is_set(word, 21))
        arm_note_half(instruction, arm_register(word, 12), bit_is_set(word, 22),
                      bit_field(word, 19, 16) << 12 | bit_field(word, 11, 0));
}

static void decode_media(uint32_t word, struct instruction *instruction)
{
    uint32_t operation = bit_field(word, 24, 20);
    if ((word & 0x01f000f0) == 0x01f000f0) /* udf */
        instruction->flow = FLOW_STOP;
    else if (operation >= 0x10 && operation <= 0x18) /* also sdiv, udiv and usad8 */
        decode_multiply(word, operation == 0x14, instruction);
    else
        clobber_field(instruction, word, 12);
}

static void decode_word_or_byte(uint32_t word, struct instruction *instruction)
{
    struct transfer transfer =
        arm_single_transfer(bit_is_set(word, 20), arm_register(word, 12), arm_register(word, 16),
                            bit_is_set(word, 22) ? 1 : ARM_WORD_SIZE);
    decode_transfer(word, transfer, !bit_is_set(word, 25), bit_field(word, 11, 0), instruction);
}

static bool decode_unconditional(uint32_t word, uint64_t pc, struct instruction *instruction)
{
    uint32_t group = bit_field(word, 27, 24);
    if (group == 0xa || group == 0xb) /* blx */
        arm_note_branch(instruction, FLOW_CALL, pc | THUMB_BIT,
                        signed_bit_field(word, 23, 0) * 4 + (bit_is_set(word, 24) ? 2 : 0));
    else if (group == 4 && !bit_is_set(word, 20))
        arm_decode_structures(word, instruction);
    else if (group >= 0xc && group <= 0xe)
        arm_decode_coprocessor(word, instruction);
    return group != 0 && group != 8 && group != 9 && group != 0xf;
}

bool a32_decode(uint32_t word, uint64_t pc, struct instruction *instruction)
{
    if (bit_field(word, 31, 28) == A32_CONDITION_NONE)
        return decode_unconditional(word, pc, instruction);
    instruction->conditional = bit_field(word, 31, 28) != A32_CONDITION_ALWAYS;
    instruction->padding = word == NOP || word == A32_MOV_R0_R0;
    switch (bit_field(word, 27, 25)) {
    case 0:
        decode_register_group(word, instruction);
        break;
    case 1:
        decode_immediate_group(word, instruction);
        break;
    case 2:
    case 3:
        if (bit_is_set(word, 25) && bit_is_set(word, 4))
            decode_media(word, instruction);
        else
            decode_word_or_byte(word, instruction);
        break;
    case 4:
        arm_decode_multiple(word, instruction);
        break;
    case 5:
        arm_note_branch(instruction, bit_is_set(word, 24) ? FLOW_CALL : FLOW_JUMP, pc,
                        signed_bit_field(word, 23, 0) * 4);
        break;
    default:
        if (bit_field(word, 27, 24) == 0xf)
            arm_note_system_call(instruction);
        else
            arm_decode_coprocessor(word, instruction);
    }
    return true;
}
