/*
 * The registers and the stack along one path through the code, in terms of the registers at the
 * path's beginning. A store through an unrelated pointer is taken not to touch the saved registers.
 */
#pragma once

#include "arch/arch.h"

enum {
    EMULATOR_REGISTERS = 33, /* the general registers of every CPU, and its pc */
    EMULATOR_SLOTS = 28,
    MAX_LOADS = 2,

    /* Origins other than registers. */
    ORIGIN_OPAQUE = 0xfd, /* a stack pointer after realignment or alloca; `steps[0]` tells which */
    ORIGIN_CONSTANT = 0xfe,
    ORIGIN_UNKNOWN = 0xff,
};

/* Start with the origin; `loads` times, add a step and load a word; then add the offset. */
struct value {
    uint8_t origin; /* a register, as it was at the beginning, or one of the above */
    uint8_t loads;
    int32_t steps[MAX_LOADS]; /* 0 where unused */
    int32_t offset;
};

struct slot {
    struct value address, content;
};

struct emulator {
    struct value registers[EMULATOR_REGISTERS];
    bool has_loaded_sp; /* from something other than the stack */
    unsigned slot_count;
    struct slot slots[EMULATOR_SLOTS]; /* words stored along the path, oldest first */
};

/* What the registers are once a frame has been left. */
struct caller_values {
    struct value sp, pc, fp;
};

static inline struct value value_of(uint8_t origin)
{
    return (struct value){.origin = origin};
}

/* They differ by a known distance. */
static inline bool values_related(struct value a, struct value b)
{
    return a.origin != ORIGIN_UNKNOWN && a.origin == b.origin && a.loads == b.loads &&
           a.steps[0] == b.steps[0] && a.steps[1] == b.steps[1];
}

static inline bool values_equal(struct value a, struct value b)
{
    return values_related(a, b) && a.offset == b.offset;
}

/* Of related values. */
static inline int64_t value_minus(struct value a, struct value b)
{
    return (int64_t)a.offset - b.offset;
}

struct value value_plus(struct value value, int64_t distance);
/* What the word at `address` held at the beginning. */
struct value value_loaded_from(struct value address);
/* The inverse, for a value with loads; its offset is dropped. */
struct value value_source(struct value value);

void emulator_begin(struct emulator *emulator);
struct value emulator_load(const struct emulator *emulator, struct value address);
void emulator_forget(struct emulator *emulator, register_set registers);
/* Applies the effects of the instruction at `address`. */
void emulator_execute(struct emulator *emulator, const struct arch *arch, uint64_t address,
                      const struct instruction *instruction);
/* A value of an emulator that began in this one's state, in the terms of this one. */
struct value emulator_translate(const struct emulator *emulator, struct value later);
/* Applies all that such an emulator has run. */
void emulator_append(struct emulator *emulator, const struct arch *arch,
                     const struct emulator *later);

/* The registers that an instruction's effects change. */
register_set registers_written(const struct instruction *instruction);

/* Whether it always goes on to the next instruction, and leaves sp alone. */
static inline bool is_plain(const struct instruction *instruction, const struct arch *arch)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): every CPU has an sp */
    register_set sp = REGISTER_BIT(arch->sp);
    return instruction->flow == FLOW_NEXT && !instruction->conditional &&
           !instruction->conditional_next && !(registers_written(instruction) & sp);
}

enum stack_use {
    STACK_UNUSED,
    STACK_COPIED,
    STACK_GROWN,
    STACK_RELEASED,
};

enum stack_use stack_use(const struct instruction *instruction, const struct arch *arch);
