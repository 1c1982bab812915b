#include "arch/arm/operations.h"

void arm_note_immediate(struct instruction *instruction, enum arm_operation operation,
                        uint8_t subject, uint8_t base, uint32_t value)
{
    int64_t number = (int32_t)(operation == ARM_BIC || operation == ARM_MVN ? ~value : value);
    if (operation == ARM_ADD || operation == ARM_SUB)
        note_move(instruction, subject, base, operation == ARM_ADD ? number : -number);
    else if (operation == ARM_MOV || operation == ARM_MVN)
        note_constant(instruction, subject, number);
    else if (operation != ARM_OTHER && number < 0)
        note_effect(instruction, (struct effect){EFFECT_ALIGN, subject, base, .offset = number});
    else
        note_clobber(instruction, subject);
}

void arm_note_register(struct instruction *instruction, enum arm_operation operation,
                       uint8_t subject, uint8_t base, uint8_t other)
{
    uint8_t kind = operation == ARM_ADD ? EFFECT_ADD : EFFECT_SUBTRACT;
    if (other != NO_REGISTER && operation == ARM_MOV)
        note_move(instruction, subject, other, 0);
    else if (other != NO_REGISTER && (operation == ARM_ADD || operation == ARM_SUB))
        note_effect(instruction, (struct effect){kind, subject, base, .other = other});
    else
        note_clobber(instruction, subject);
}

void arm_note_half(struct instruction *instruction, uint8_t subject, bool top, uint32_t value)
{
    if (top)
        note_insertion(instruction, subject, 0xffff, (int32_t)(value << 16));
    else
        note_constant(instruction, subject, value);
}

void arm_note_branch(struct instruction *instruction, enum flow flow, uint64_t pc, int64_t distance)
{
    instruction->flow = (uint8_t)flow;
    instruction->target = (uint32_t)(pc + (uint64_t)distance);
}

void arm_note_exchange(struct instruction *instruction, uint8_t target, bool links)
{
    if (links)
        instruction->flow = FLOW_CALL_INDIRECT;
    else
        note_move(instruction, ARM_PC, target, 0);
}

void arm_note_system_call(struct instruction *instruction)
{
    instruction->flow = FLOW_SYSTEM_CALL;
    note_clobber(instruction, 0);
}

struct transfer arm_single_transfer(bool is_load, uint8_t subject, uint8_t base, unsigned size)
{
    return (struct transfer){
        .is_load = is_load,
        .whole_registers = size == ARM_WORD_SIZE,
        .base = base,
        .item_size = (uint8_t)size,
        .count = 1,
        .registers = {subject},
    };
}

struct transfer arm_dual_transfer(bool is_load, uint8_t first, uint8_t second, uint8_t base)
{
    struct transfer transfer = arm_single_transfer(is_load, first, base, ARM_WORD_SIZE);
    transfer.registers[transfer.count++] = second;
    return transfer;
}

struct arm_indexing arm_indexing_of(uint32_t word)
{
    return (struct arm_indexing){bit_is_set(word, 24), bit_is_set(word, 23), bit_is_set(word, 21)};
}

void arm_note_transfer(struct instruction *instruction, struct transfer transfer,
                       struct arm_indexing indexing, uint32_t offset)
{
    int64_t distance = indexing.upward ? offset : -(int64_t)offset;
    transfer.offset = indexing.before ? distance : 0;
    transfer.write_back = indexing.writes_back || !indexing.before ? distance : 0;
    note_transfer(instruction, &transfer);
}

/* Items that lie next to the base, on either side of it. */
static void note_block(struct instruction *instruction, struct transfer *transfer,
                       struct arm_indexing indexing)
{
    int64_t size = (int64_t)transfer->count * transfer->item_size;
    if (indexing.upward)
        transfer->offset = indexing.before ? ARM_WORD_SIZE : 0;
    else
        transfer->offset = indexing.before ? -size : ARM_WORD_SIZE - size;
    if (indexing.writes_back)
        transfer->write_back = indexing.upward ? size : -size;
    note_transfer(instruction, transfer);
}

void arm_decode_multiple(uint32_t word, struct instruction *instruction)
{
    struct transfer transfer = {
        .is_load = bit_is_set(word, 20),
        .whole_registers = true,
        .base = arm_register(word, 16),
        .item_size = ARM_WORD_SIZE,
    };
    for (unsigned number = 0; number < ARM_REGISTER_COUNT; number++)
        if (bit_is_set(word, number))
            transfer.registers[transfer.count++] = (uint8_t)number;
    note_block(instruction, &transfer, arm_indexing_of(word));
}

/* vldr, vstr, vldm, vstm, vpush and vpop. */
static void decode_vector_transfer(uint32_t word, struct instruction *instruction)
{
    struct arm_indexing indexing = arm_indexing_of(word);
    struct transfer transfer = arm_single_transfer(
        bit_is_set(word, 20), NO_REGISTER, arm_register(word, 16), bit_is_set(word, 8) ? 8 : 4);
    uint32_t amount = ARM_WORD_SIZE * bit_field(word, 7, 0);
    if (indexing.before && !indexing.writes_back) {
        arm_note_transfer(instruction, transfer, indexing, amount);
    } else if (amount <= UINT8_MAX) {
        transfer.item_size = (uint8_t)amount;
        note_block(instruction, &transfer, indexing);
    } else if (indexing.writes_back) {
        note_clobber(instruction, transfer.base);
    }
}

void arm_decode_coprocessor(uint32_t word, struct instruction *instruction)
{
    bool reads = bit_is_set(word, 20);
    uint32_t coprocessor = bit_field(word, 11, 8);
    if (bit_field(word, 31, 28) == 0xf && coprocessor >= 8 && coprocessor <= 13)
        return; /* Armv8 put vector arithmetic here */
    if (bit_is_set(word, 25)) {
        if (reads && bit_is_set(word, 4)) /* mrc, vmov, vmrs */
            note_clobber(instruction, arm_optional_register(word, 12));
    } else if (bit_field(word, 24, 21) != 2) {
        decode_vector_transfer(word, instruction);
    } else if (reads) { /* mrrc, vmov */
        note_clobber(instruction, arm_register(word, 12));
        note_clobber(instruction, arm_register(word, 16));
    }
}

void arm_decode_structures(uint32_t word, struct instruction *instruction)
{
    if (arm_optional_register(word, 0) != NO_REGISTER)
        note_clobber(instruction, arm_register(word, 16));
}
