/*
 * Decodes A64. Only what moves a pointer is modelled; every other write to a general register is
 * a clobber. Signing and authenticating a pointer count as leaving it unchanged.
 */
#pragma once

#include "arch/aarch64/aarch64.h"
#include "arch/load_store.h"

#define A64_NOP 0xd503201fU

static inline uint32_t a64_word_at(struct region code, uint64_t address)
{
    return code_at(code, address, A64_LENGTH);
}

/* nop, bti and their like. */
static inline bool a64_is_hint(uint32_t word)
{
    return (word & 0xfffff01f) == A64_NOP;
}

/* b */
static inline bool a64_is_jump(uint32_t word)
{
    return bit_field(word, 31, 26) == 0x05;
}

/* bl */
static inline bool a64_is_call(uint32_t word)
{
    return bit_field(word, 31, 26) == 0x25;
}

/* The "loads and stores" group of encodings. */
bool a64_decode_memory(uint32_t word, struct instruction *instruction);

/* The register field at bit `low`, where 31 means sp. */
static inline uint8_t a64_register_or_sp(uint32_t word, unsigned low)
{
    return (uint8_t)bit_field(word, low + 4, low);
}

/* The register field at bit `low`, where 31 means zero: NO_REGISTER. */
static inline uint8_t a64_register(uint32_t word, unsigned low)
{
    uint8_t number = a64_register_or_sp(word, low);
    return number == AARCH64_SP ? NO_REGISTER : number;
}
