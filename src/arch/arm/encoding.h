/*
 * Decodes A32 and Thumb. Only what moves a pointer is modelled; every other write to a general
 * register is a clobber. The two decoders treat pc as one more register, and arm_decode() then
 * turns reads of it into literals and writes to it into flow.
 */
#pragma once

#include "arch/load_store.h"

/* r0 to r12 have their own numbers. */
enum {
    ARM_FP = 11,
    ARM_SP = 13,
    ARM_LR = 14,
    ARM_PC = 15,
    ARM_REGISTER_COUNT = 16,
};

enum {
    ARM_WORD_SIZE = 4,
    THUMB_BIT = 1,
    ARM_CALLEE_SAVED = REGISTER_BIT(ARM_FP + 1) - REGISTER_BIT(4),
};

enum {
    A32_CONDITION_ALWAYS = 0xe,
    A32_CONDITION_NONE = 0xf, /* marks another space of encodings */
};

#define A32_MOV_R0_R0 0xe1a00000U /* the no-op of older CPUs */

/* `pc` is what the instruction reads from that register, with the Thumb bit in Thumb code. */
bool a32_decode(uint32_t word, uint64_t pc, struct instruction *instruction);
void thumb_decode_narrow(uint32_t half, uint64_t pc, struct instruction *instruction);
/* The first halfword is the top of `word`. */
bool thumb_decode_wide(uint32_t word, uint64_t pc, struct instruction *instruction);

static inline bool thumb_is_wide(uint32_t first_half)
{
    return first_half >= 0xe800;
}

/* add pc, pc, rN, lsl #K: into a table of branches, or into an unrolled loop. */
static inline bool a32_adds_to_pc(uint32_t word)
{
    return (word & 0x0ffff070) == 0x008ff000;
}

/* ldr pc, [pc, rN, lsl #2] */
static inline bool a32_indexes_pc(uint32_t word)
{
    return (word & 0x0ffffff0) == 0x079ff100;
}

/* mov pc, rN. It cannot change the instruction set, so no tail call uses it. */
static inline bool thumb_moves_to_pc(uint32_t half)
{
    return (half & ~0x78U) == 0x4687;
}

/* bx pc, then a linker's filler. Alone, that halfword may be data or end a wide instruction. */
static inline bool thumb_enters_a32(uint32_t word)
{
    return word == 0x46c04778 || word == 0xe7fd4778;
}

/* The register field at bit `low`. */
static inline uint8_t arm_register(uint32_t word, unsigned low)
{
    return (uint8_t)bit_field(word, low + 3, low);
}

/* The same, for a field in which 15 means that there is none. */
static inline uint8_t arm_optional_register(uint32_t word, unsigned low)
{
    uint8_t number = arm_register(word, low);
    return number == ARM_PC ? NO_REGISTER : number;
}
