/* The 32-bit Arm architecture, with its two instruction sets: A32 and Thumb. */
#pragma once

#include "arch/arch.h"
#include "arch/arm/encoding.h"

extern const struct arch arch_arm;

/* The descriptor's functions; see struct arch. */
bool arm_decode(struct bytes bytes, uint64_t address, struct instruction *instruction);
bool arm_signal_row(const struct code_view *code, uint64_t address, struct row *row);
bool arm_read_stub(struct region plt, uint64_t got, uint64_t address, struct stub *stub);
bool arm_is_planted_return(const struct arch *arch, struct region code, uint64_t address);
bool arm_switch_target(struct region code, uint64_t address, size_t index, uint64_t *target);
bool arm_table_row(const struct code_view *code, uint64_t address, bool is_return, struct row *row);
uint64_t arm_table_function_start(const struct code_view *code, uint64_t address);
uint64_t arm_add_mode(const struct code_view *code, uint64_t address);

static inline uint64_t without_thumb_bit(uint64_t address)
{
    return address & ~(uint64_t)THUMB_BIT;
}

/* Decodes at an address with its Thumb bit. */
static inline bool arm_decode_at(struct region code, uint64_t address,
                                 struct instruction *instruction)
{
    return arm_decode(region_from(code, without_thumb_bit(address)), address, instruction);
}
