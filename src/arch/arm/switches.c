/*
 * Jump tables and unrolled loops, which lie in the code right after the jump into them. Where
 * nothing bounds the index, only the first target is known.
 */
#include "arch/arm/operations.h"

#include "arch/arm/arm.h"

enum {
    BOUND_DISTANCE = 24, /* how far before the jump its index is compared */
};

/* The N of a `cmp index, #N` shortly before `address`; else 0, since a table is never empty. */
static uint32_t thumb_last_index(struct region code, uint64_t address, uint32_t index)
{
    for (uint64_t back = 2; back <= BOUND_DISTANCE; back += 2) {
        uint32_t first = code_at(code, address - back, 2);
        uint32_t second = code_at(code, address - back + 2, 2);
        if (index < 8 && first >> 8 == (0x28 | index))
            return bit_field(first, 7, 0);
        if (first == (0xf1b0 | index) && second >> 8 == 0x0f)
            return bit_field(second, 7, 0);
    }
    return 0;
}

static uint32_t a32_last_index(struct region code, uint64_t address, uint32_t index)
{
    for (uint64_t back = 4; back <= BOUND_DISTANCE; back += 4) {
        uint32_t word = code_at(code, address - back, 4);
        if ((word & 0xfffff000) == (0xe3500000 | index << 16))
            return a32_immediate(word);
    }
    return 0;
}

/* mov pc, rN; tbb [pc, rN]; tbh [pc, rN, lsl #1] */
static bool thumb_target(struct region code, uint64_t address, size_t index, uint64_t *target)
{
    if (thumb_moves_to_pc(code_at(code, address, 2))) {
        *target = (address + 2) | THUMB_BIT;
        return index == 0;
    }
    uint32_t operands = code_at(code, address + 2, 2);
    if (code_at(code, address, 2) != 0xe8df ||
        index > thumb_last_index(code, address, arm_register(operands, 0)))
        return false;
    size_t size = bit_is_set(operands, 4) ? 2 : 1;
    uint64_t table = address + 4;
    uint64_t distance = 2 * (uint64_t)code_at(code, table + index * size, size);
    *target = (table + distance) | THUMB_BIT;
    return distance > index * size;
}

/* clang's: add rT, pc, #4; ldr rD, [rT, rN, lsl #2]; add pc, rT, rD; distances from rT */
static bool a32_relative_target(struct region code, uint64_t address, size_t index,
                                uint64_t *target)
{
    uint32_t table_register = arm_register(code_at(code, address, 4), 16);
    uint32_t load = code_at(code, address - 4, 4);
    if (code_at(code, address - 8, 4) != (0xe28f0004 | table_register << 12) ||
        (load & 0xffff0ff0) != (0xe7900100 | table_register << 16) ||
        index > a32_last_index(code, address, arm_register(load, 0)))
        return false;
    uint64_t table = address + 4;
    *target = (uint32_t)(table + code_at(code, table + 4 * index, 4));
    return region_from(code, *target).size;
}

static bool a32_target(struct region code, uint64_t address, size_t index, uint64_t *target)
{
    uint32_t word = code_at(code, address, 4);
    if (!a32_adds_to_pc(word) && !a32_indexes_pc(word))
        return a32_relative_target(code, address, index, target);
    bool indexes_words = bit_field(word, 11, 7) == 2;
    if (index > (indexes_words ? a32_last_index(code, address, arm_register(word, 0)) : 0))
        return false;
    uint64_t entry = address + 8 + 4 * index;
    *target = a32_indexes_pc(word) ? code_at(code, entry, 4) : entry;
    return region_from(code, *target).size;
}

bool arm_switch_target(struct region code, uint64_t address, size_t index, uint64_t *target)
{
    return address & THUMB_BIT ? thumb_target(code, without_thumb_bit(address), index, target)
                               : a32_target(code, address, index, target);
}
