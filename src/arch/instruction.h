/*
 * A machine instruction reduced to what unwinding needs: where control goes, and what happens to
 * the general registers and the stack. Each CPU decodes to this form, and one analysis serves all.
 */
#pragma once

#include "cfi/row.h"

#include <stddef.h>
#include <string.h>

enum flow {
    FLOW_NEXT,
    FLOW_CALL, /* to `target` */
    FLOW_CALL_INDIRECT,
    FLOW_JUMP,          /* to `target` */
    FLOW_JUMP_INDIRECT, /* a switch, a stub or a tail call */
    FLOW_JUMP_AWAY,     /* indirect, and surely to another function: through a GOT slot, say */
    FLOW_SWITCH,        /* indirect, and surely within the function */
    FLOW_RETURN,        /* to the value that `return_register` has after the effects */
    FLOW_SYSTEM_CALL,
    FLOW_STOP, /* a trap: nothing follows */
};

enum effect_kind {
    EFFECT_MOVE,     /* subject = base + offset */
    EFFECT_CONSTANT, /* subject = offset */
    EFFECT_ADD,      /* subject = base + other */
    EFFECT_SUBTRACT, /* subject = base - other */
    EFFECT_ALIGN,    /* subject = base & offset */
    EFFECT_LOAD,     /* subject = the word at base + offset */
    EFFECT_STORE,    /* `size` bytes at base + offset = subject (NO_REGISTER: something else) */
};

struct effect {
    uint8_t kind; /* enum effect_kind */
    uint8_t subject, base, other;
    uint8_t size;
    uint8_t unused[3]; /* zeroes in place of padding, so that equal effects have equal bytes */
    int64_t offset;
};

enum {
    MAX_EFFECTS = 18, /* Arm's push of every register, with its write-back */
};

struct instruction {
    uint8_t length;
    uint8_t flow; /* enum flow */
    /*
     * It may do nothing and fall through: a conditional branch, or any instruction under an Arm
     * condition code.
     */
    bool conditional;
    bool padding;             /* a no-op that compilers put between functions */
    uint8_t conditional_next; /* so many following instructions are conditional (Thumb's IT) */
    uint8_t return_register;  /* x86's `ret` and Arm's `pop {pc}` load the pc register */
    uint64_t target;          /* with its mode bit */
    register_set clobbered;   /* these get unknown values, after the effects */
    uint8_t effect_count;     /* a call has none for the return address that it leaves */
    struct effect effects[MAX_EFFECTS]; /* in order */
};

/* Starts a plain instruction with no effects. Cheaper than zeroing the whole struct. */
static inline void instruction_begin(struct instruction *instruction, uint8_t length)
{
    memset(instruction, 0, offsetof(struct instruction, effects));
    instruction->length = length;
}
