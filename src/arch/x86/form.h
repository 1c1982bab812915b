/*
 * An x86 instruction as Zydis decodes it, cut down to what unwinding needs, and apart from the
 * numbers at its end. One form therefore serves all instructions that start with the same bytes.
 */
#pragma once

#include "arch/arch.h"

enum x86_operation {
    X86_OTHER, /* only what it writes matters */
    X86_MOVE,
    X86_ADDRESS,
    X86_ADD,
    X86_SUBTRACT,
    X86_AND,
    X86_OR,
    X86_XOR,
    X86_COMPARE,
    X86_PUSH,
    X86_POP,
    X86_LEAVE,
    X86_CALL,
    X86_JUMP,
    X86_BRANCH, /* a direct jump under a condition */
    X86_RETURN,
    X86_INTERRUPT,
    X86_SYSCALL,
    X86_SYSENTER,
    X86_BREAKPOINT,
    X86_STOP,
    X86_NOP,
};

struct x86_operand {
    uint8_t whole;     /* a general register of the full width, or NO_REGISTER */
    uint8_t enclosing; /* the one of which it is the whole or a part, or NO_REGISTER */
    uint8_t base;      /* if it is of the form offset(base), or NO_REGISTER */
    bool is_immediate;
};

/* A number among the instruction's bytes. */
struct x86_field {
    uint8_t offset, size; /* both 0 if there is none */
};

struct x86_form {
    uint8_t length;
    uint8_t key_size;    /* how many bytes it depends on */
    uint8_t width;       /* of the operation, in bytes */
    uint8_t operation;   /* enum x86_operation */
    bool has_fixed_slot; /* its first operand is a global variable or a GOT slot */
    bool fills_register; /* its first operand has at least 32 bits */
    struct x86_field displacement, immediate;
    struct x86_operand operands[2];
    uint8_t store_base, store_size; /* of the memory that it writes; NO_REGISTER if unknown */
    uint8_t store_scale; /* times the displacement is its offset; EVEX counts in vectors */
    uint32_t written;    /* a register_set */
};

/*
 * False if the bytes are no instruction. With `flow_only`, one that cannot branch gets only its
 * length.
 */
bool x86_read_form(const struct arch *arch, struct bytes bytes, bool flow_only,
                   struct x86_form *form);
