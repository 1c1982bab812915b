#include "arch/arm/operations.h"

enum {
    NOP = 0xbf00,
    MOV_R8_R8 = 0x46c0,
};

static uint8_t low_register(uint32_t half, unsigned low)
{
    return (uint8_t)bit_field(half, low + 2, low);
}

static void decode_shift_or_add(uint32_t half, struct instruction *instruction)
{
    uint8_t subject = low_register(half, 0);
    uint8_t base = low_register(half, 3);
    enum arm_operation operation = bit_is_set(half, 9) ? ARM_SUB : ARM_ADD;
    if (bit_field(half, 12, 6) == 0)
        note_move(instruction, subject, base, 0);
    else if (bit_field(half, 12, 11) != 3)
        note_clobber(instruction, subject);
    else if (bit_is_set(half, 10))
        arm_note_immediate(instruction, operation, subject, base, bit_field(half, 8, 6));
    else
        arm_note_register(instruction, operation, subject, base, low_register(half, 6));
}

static void decode_byte_immediate(uint32_t half, struct instruction *instruction)
{
    static const enum arm_operation operations[4] = {ARM_MOV, ARM_OTHER, ARM_ADD, ARM_SUB};
    enum arm_operation operation = operations[bit_field(half, 12, 11)];
    uint8_t subject = low_register(half, 8);
    if (operation != ARM_OTHER) /* cmp */
        arm_note_immediate(instruction, operation, subject, subject, bit_field(half, 7, 0));
}

static void decode_high_registers(uint32_t half, uint64_t pc, struct instruction *instruction)
{
    enum {
        ADD,
        CMP,
        MOV,
        BX
    };
    uint32_t operation = bit_field(half, 9, 8);
    uint8_t subject = (uint8_t)(bit_field(half, 7, 7) << 3 | low_register(half, 0));
    uint8_t other = arm_register(half, 3);
    if (operation == BX && other == ARM_PC) /* how a linker's veneer enters A32 */
        arm_note_branch(instruction, FLOW_JUMP, pc & ~(uint64_t)3, 0);
    else if (operation == BX)
        arm_note_exchange(instruction, other, bit_is_set(half, 7));
    else if (operation != CMP)
        arm_note_register(instruction, operation == ADD ? ARM_ADD : ARM_MOV, subject, subject,
                          other);
}

static void decode_low_registers(uint32_t half, struct instruction *instruction)
{
    enum {
        TST = 8,
        CMP = 10,
        CMN = 11
    };
    uint32_t operation = bit_field(half, 9, 6);
    if (operation != TST && operation != CMP && operation != CMN)
        note_clobber(instruction, low_register(half, 0));
}

static void note_scaled_transfer(struct instruction *instruction, struct transfer transfer,
                                 uint32_t items)
{
    transfer.offset = (int64_t)items * transfer.item_size;
    note_transfer(instruction, &transfer);
}

static void decode_offset_transfer(uint32_t half, unsigned size, struct instruction *instruction)
{
    note_scaled_transfer(instruction,
                         arm_single_transfer(bit_is_set(half, 11), low_register(half, 0),
                                             low_register(half, 3), size),
                         bit_field(half, 10, 6));
}

static void decode_word_transfer(uint32_t half, uint8_t base, struct instruction *instruction)
{
    note_scaled_transfer(
        instruction,
        arm_single_transfer(bit_is_set(half, 11), low_register(half, 8), base, ARM_WORD_SIZE),
        bit_field(half, 7, 0));
}

/* push and pop, as their wide encodings. */
static void decode_stack_list(uint32_t half, struct instruction *instruction)
{
    uint32_t list = bit_field(half, 7, 0);
    uint32_t extra = bit_field(half, 8, 8);
    arm_decode_multiple(bit_is_set(half, 11) ? 0xe8bd0000 | extra << ARM_PC | list
                                             : 0xe92d0000 | extra << ARM_LR | list,
                        instruction);
}

/* ldm and stm, as their wide encodings. */
static void decode_list(uint32_t half, struct instruction *instruction)
{
    uint32_t base = low_register(half, 8);
    uint32_t is_load = bit_field(half, 11, 11);
    uint32_t writes_back = !(is_load && bit_is_set(half, base));
    arm_decode_multiple(0xe8800000 | writes_back << 21 | is_load << 20 | base << 16 |
                            bit_field(half, 7, 0),
                        instruction);
}

static void decode_miscellaneous(uint32_t half, uint64_t pc, struct instruction *instruction)
{
    uint32_t group = bit_field(half, 11, 8);
    if (group == 0) {
        arm_note_immediate(instruction, bit_is_set(half, 7) ? ARM_SUB : ARM_ADD, ARM_SP, ARM_SP,
                           ARM_WORD_SIZE * bit_field(half, 6, 0));
    } else if ((group & 5) == 1) { /* cbz, cbnz */
        instruction->conditional = true;
        arm_note_branch(instruction, FLOW_JUMP, pc,
                        bit_field(half, 9, 9) << 6 | bit_field(half, 7, 3) << 1);
    } else if ((group & 7) == 2) { /* extensions and reversals */
        note_clobber(instruction, low_register(half, 0));
    } else if ((group & 6) == 4) {
        decode_stack_list(half, instruction);
    } else if (group == 0xe) { /* bkpt */
        instruction->flow = FLOW_STOP;
    } else if (group == 0xf && bit_field(half, 3, 0)) { /* it */
        instruction->conditional_next = (uint8_t)(4 - __builtin_ctz(half));
    }
}

static void decode_conditional_branch(uint32_t half, uint64_t pc, struct instruction *instruction)
{
    enum {
        UDF = 0xe,
        SVC = 0xf
    };
    if (bit_field(half, 11, 8) == UDF) {
        instruction->flow = FLOW_STOP;
    } else if (bit_field(half, 11, 8) == SVC) {
        arm_note_system_call(instruction);
    } else {
        instruction->conditional = true;
        arm_note_branch(instruction, FLOW_JUMP, pc, signed_bit_field(half, 7, 0) * 2);
    }
}

void thumb_decode_narrow(uint32_t half, uint64_t pc, struct instruction *instruction)
{
    instruction->padding = half == NOP || half == MOV_R8_R8;
    switch (bit_field(half, 15, 12)) {
    case 0x0:
    case 0x1:
        decode_shift_or_add(half, instruction);
        break;
    case 0x2:
    case 0x3:
        decode_byte_immediate(half, instruction);
        break;
    case 0x4:
        if (bit_is_set(half, 11))
            decode_word_transfer(half, ARM_PC, instruction);
        else if (bit_is_set(half, 10))
            decode_high_registers(half, pc, instruction);
        else
            decode_low_registers(half, instruction);
        break;
    case 0x5: /* with a register offset; the first three store */
        if (bit_field(half, 11, 9) >= 3)
            note_clobber(instruction, low_register(half, 0));
        break;
    case 0x6:
        decode_offset_transfer(half, ARM_WORD_SIZE, instruction);
        break;
    case 0x7:
        decode_offset_transfer(half, 1, instruction);
        break;
    case 0x8:
        decode_offset_transfer(half, 2, instruction);
        break;
    case 0x9:
        decode_word_transfer(half, ARM_SP, instruction);
        break;
    case 0xa:
        arm_note_immediate(instruction, ARM_ADD, low_register(half, 8),
                           bit_is_set(half, 11) ? ARM_SP : ARM_PC,
                           ARM_WORD_SIZE * bit_field(half, 7, 0));
        break;
    case 0xb:
        decode_miscellaneous(half, pc, instruction);
        break;
    case 0xc:
        decode_list(half, instruction);
        break;
    case 0xd:
        decode_conditional_branch(half, pc, instruction);
        break;
    default:
        arm_note_branch(instruction, FLOW_JUMP, pc, signed_bit_field(half, 10, 0) * 2);
    }
}
