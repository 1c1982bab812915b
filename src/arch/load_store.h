/* What load/store CPUs share: fields of an encoding, and instructions as effects. */
#pragma once

#include "arch/arch.h"
#include "base/numbers.h"

/* Bits `high` down to `low`, numbered as in the manuals. */
static inline uint32_t bit_field(uint32_t word, unsigned high, unsigned low)
{
    return word << (31 - high) >> (31 - high + low);
}

static inline int64_t signed_bit_field(uint32_t word, unsigned high, unsigned low)
{
    return sign_extend(bit_field(word, high, low), high - low + 1);
}

static inline bool bit_is_set(uint32_t word, unsigned bit)
{
    return word >> bit & 1;
}

/* The 1, 2 or 4 bytes at `address`; 0 if the region lacks them. */
static inline uint32_t code_at(struct region code, uint64_t address, size_t size)
{
    struct bytes bytes = region_from(code, address);
    return !bytes.data || bytes.size < size ? 0 : (uint32_t)load_little_endian(bytes.data, size);
}

/* These two ignore a `subject` of NO_REGISTER. */
void note_clobber(struct instruction *instruction, uint8_t subject);
void note_effect(struct instruction *instruction, struct effect effect);

/* subject = base + offset */
void note_move(struct instruction *instruction, uint8_t subject, uint8_t base, int64_t offset);
void note_constant(struct instruction *instruction, uint8_t subject, int64_t value);

/* Replaces the bits of `subject` outside `kept` with `value`, as movk and movt do. */
void note_insertion(struct instruction *instruction, uint8_t subject, int64_t kept, int64_t value);

/* A load or store of consecutive items. */
struct transfer {
    bool is_load;
    bool whole_registers; /* each item is all of a general register */
    uint8_t base;
    uint8_t item_size;
    uint8_t count;
    uint8_t registers[16]; /* lowest address first; NO_REGISTER for a vector or a zero */
    int64_t offset;        /* of the first item, from the base as it was */
    int64_t write_back;    /* added to the base */
};

void note_transfer(struct instruction *instruction, const struct transfer *transfer);

/* Only the loaded registers, for a transfer whose address is not the base plus a constant. */
void note_indexed_transfer(struct instruction *instruction, const struct transfer *transfer);
