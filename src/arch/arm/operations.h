/* The effects of operations that A32 and Thumb both have, whatever their encodings. */
#pragma once

#include "arch/arm/encoding.h"

enum arm_operation {
    ARM_OTHER,
    ARM_ADD,
    ARM_SUB,
    ARM_AND,
    ARM_BIC,
    ARM_MOV,
    ARM_MVN,
};

/* subject = base OPERATION value */
void arm_note_immediate(struct instruction *instruction, enum arm_operation operation,
                        uint8_t subject, uint8_t base, uint32_t value);

/* subject = base OPERATION other; `other` is NO_REGISTER if it is shifted. */
void arm_note_register(struct instruction *instruction, enum arm_operation operation,
                       uint8_t subject, uint8_t base, uint8_t other);

/* movw, or movt for the `top` half. */
void arm_note_half(struct instruction *instruction, uint8_t subject, bool top, uint32_t value);

void arm_note_branch(struct instruction *instruction, enum flow flow, uint64_t pc,
                     int64_t distance);

/* bx, or blx if it `links`. */
void arm_note_exchange(struct instruction *instruction, uint8_t target, bool links);

void arm_note_system_call(struct instruction *instruction);

/* A transfer of `size` bytes of one register, with no offset yet. */
struct transfer arm_single_transfer(bool is_load, uint8_t subject, uint8_t base, unsigned size);

/* The same for two whole registers. */
struct transfer arm_dual_transfer(bool is_load, uint8_t first, uint8_t second, uint8_t base);

/* How an offset applies: the P, U and W bits. */
struct arm_indexing {
    bool before, upward, writes_back;
};

/* From where most 32-bit encodings have them. */
struct arm_indexing arm_indexing_of(uint32_t word);

void arm_note_transfer(struct instruction *instruction, struct transfer transfer,
                       struct arm_indexing indexing, uint32_t offset);

/* These take a 32-bit encoding of either instruction set, since the fields are the same. */
void arm_decode_multiple(uint32_t word, struct instruction *instruction);
void arm_decode_coprocessor(uint32_t word, struct instruction *instruction);
void arm_decode_structures(uint32_t word, struct instruction *instruction);

static inline uint32_t rotate_right(uint32_t value, unsigned amount)
{
    return value >> amount | value << (-amount % 32);
}

/* The rotated byte of an A32 data-processing instruction. */
static inline uint32_t a32_immediate(uint32_t word)
{
    return rotate_right(bit_field(word, 7, 0), 2 * bit_field(word, 11, 8));
}
