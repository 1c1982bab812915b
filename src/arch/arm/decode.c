#include "arch/arm/arm.h"
#include "arch/emulator.h"

#define ADD_PC_PC_IP 0xe08ff00cU
#define ADD_PC_IP_PC 0xe08cf00fU
#define JUMP_THROUGH_IP 0xe59cf000U

static bool reads_pc(const struct effect *effect)
{
    bool has_other = effect->kind == EFFECT_ADD || effect->kind == EFFECT_SUBTRACT;
    return effect->kind != EFFECT_CONSTANT &&
           (effect->base == ARM_PC || (has_other && effect->other == ARM_PC));
}

/* What a write to pc does. */
static void settle_flow(const struct effect *write, struct instruction *instruction)
{
    bool restores = write->base == ARM_SP || registers_written(instruction) & REGISTER_BIT(ARM_SP);
    if (write->kind == EFFECT_LOAD && restores) {
        instruction->flow = FLOW_RETURN;
        instruction->return_register = ARM_PC;
    } else if (write->kind == EFFECT_MOVE && write->base == ARM_LR && !write->offset) {
        instruction->flow = FLOW_RETURN;
        instruction->return_register = ARM_LR;
    } else if (write->kind == EFFECT_LOAD && write->base == ARM_PC) {
        instruction->flow = FLOW_JUMP_AWAY;
    } else if (write->kind == EFFECT_ADD) {
        instruction->flow = FLOW_SWITCH;
    } else {
        instruction->flow = FLOW_JUMP_INDIRECT;
    }
}

/* Rewrites an effect so that it does not read pc. False if it then has to go. */
static bool settle_effect(struct effect *effect, struct region code, uint64_t literal_base,
                          struct instruction *instruction)
{
    if (effect->kind == EFFECT_STORE) {
        if (effect->subject == ARM_PC)
            effect->subject = NO_REGISTER;
        return effect->base != ARM_PC;
    }
    if (effect->subject == ARM_PC)
        return instruction->flow == FLOW_RETURN && instruction->return_register == ARM_PC &&
               !reads_pc(effect);
    if (!reads_pc(effect))
        return true;

    uint64_t literal = literal_base + (uint64_t)effect->offset;
    if (effect->kind != EFFECT_LOAD || region_from(code, literal).size < ARM_WORD_SIZE) {
        note_clobber(instruction, effect->subject);
        return false;
    }
    effect->kind = EFFECT_CONSTANT;
    effect->offset = (int32_t)code_at(code, literal, ARM_WORD_SIZE);
    return true;
}

static void settle_pc(struct region code, uint64_t pc, struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->subject == ARM_PC && effect->kind != EFFECT_STORE)
            settle_flow(effect, instruction);
    }
    uint8_t kept = 0;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        if (settle_effect(&instruction->effects[i], code, pc & ~(uint64_t)3, instruction))
            instruction->effects[kept++] = instruction->effects[i];
    }
    instruction->effect_count = kept;

    /* An indexed load or a scaled sum. */
    if (instruction->clobbered & REGISTER_BIT(ARM_PC)) {
        instruction->clobbered &= ~REGISTER_BIT(ARM_PC);
        instruction->flow = FLOW_JUMP_INDIRECT;
    }
}

/*
 * Whether this A32 jump ends a linker's stub or veneer. Functions use some of the same words for
 * computed jumps, as glibc's memmove does, but there code follows and not a distance.
 */
static bool is_linkers_jump(uint32_t word, uint32_t next)
{
    if ((word & 0xfffdf000) == 0xe5bcf000) /* ldr pc, [ip or lr, #N]! */
        return true;
    bool is_distance = next && bit_field(next, 31, 28) != A32_CONDITION_ALWAYS;
    return is_distance && (word == ADD_PC_PC_IP || word == ADD_PC_IP_PC || word == JUMP_THROUGH_IP);
}

bool arm_decode(struct bytes bytes, uint64_t address, struct instruction *instruction)
{
    struct region code = {bytes.data, bytes.size, without_thumb_bit(address)};
    bool is_thumb = address & THUMB_BIT;
    uint32_t first_half = code_at(code, code.address, 2);
    uint8_t length = is_thumb && !thumb_is_wide(first_half) ? 2 : 4;
    if (bytes.size < length || (!is_thumb && address % 4))
        return false;

    uint32_t word = code_at(code, code.address, length);
    uint64_t pc = address + (is_thumb ? 4 : 8);
    instruction_begin(instruction, length);
    if (length == 2)
        thumb_decode_narrow(word, pc, instruction);
    else if (is_thumb ? !thumb_decode_wide(word << 16 | word >> 16, pc, instruction)
                      : !a32_decode(word, pc, instruction))
        return false;
    settle_pc(code, pc, instruction);
    if (instruction->flow == FLOW_JUMP_INDIRECT &&
        (is_thumb ? thumb_moves_to_pc(word) : a32_adds_to_pc(word) || a32_indexes_pc(word)))
        instruction->flow = FLOW_SWITCH;
    if (!is_thumb && is_linkers_jump(word, code_at(code, address + 4, 4)))
        instruction->flow = FLOW_JUMP_AWAY;
    return true;
}
