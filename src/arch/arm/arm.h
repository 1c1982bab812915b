/* The 32-bit Arm architecture, with its two instruction sets: A32 and Thumb. */
#pragma once

#include "arch/arch.h"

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
};

extern const struct arch arch_arm;

/* The descriptor's functions; see struct arch. */
bool arm_decode(struct bytes bytes, uint64_t address, struct instruction *instruction);
bool arm_signal_row(const struct code_view *code, uint64_t address, struct row *row);
bool arm_read_stub(struct region plt, uint64_t got, uint64_t address, struct stub *stub);
bool arm_is_planted_return(struct region code, uint64_t address);
bool arm_switch_target(struct region code, uint64_t address, size_t index, uint64_t *target);
bool arm_table_row(const struct code_view *code, uint64_t address, bool is_return, struct row *row);
uint64_t arm_table_function_start(const struct code_view *code, uint64_t address);
uint64_t arm_add_mode(const struct code_view *code, uint64_t address);

static inline uint64_t without_thumb_bit(uint64_t address)
{
    return address & ~(uint64_t)THUMB_BIT;
}
