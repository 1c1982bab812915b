/*
 * How to get from a frame at one instruction to its caller. Every source of unwind knowledge (CFI,
 * exception tables, code analysis, signal frames) produces this one form.
 *
 * Registers have their DWARF numbers. The CFA is the caller's stack pointer, unless the stack
 * pointer has a rule of its own. Rules refer to registers as they are in the frame being left.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Reaches aarch64's VG. Rules for higher (vector) registers are read and dropped. */
    REGISTER_COUNT = 48,
    NO_REGISTER = 0xff,
};

/* Bit n stands for register n. */
typedef uint64_t register_set;

#define REGISTER_BIT(number) ((register_set)1 << (number))

enum rule_kind {
    RULE_UNSPECIFIED,   /* unchanged if the ABI preserves it or it is the link register */
    RULE_SAME,          /* unchanged */
    RULE_UNDEFINED,     /* lost; for the return address, this is the outermost frame */
    RULE_AT_CFA,        /* saved at CFA + offset */
    RULE_CFA,           /* equals CFA + offset */
    RULE_AT_REGISTER,   /* saved at base + offset */
    RULE_REGISTER,      /* equals base + offset */
    RULE_AT_EXPRESSION, /* saved at the expression's result */
    RULE_EXPRESSION,    /* equals the expression's result */
};

struct rule {
    uint8_t kind; /* enum rule_kind */
    uint8_t base;
    uint32_t expression_size;
    union {
        int64_t offset;
        const uint8_t *expression; /* borrowed from the section */
    };
};

/* Whether the rule gives the address of the value, and not the value. */
static inline bool rule_names_slot(const struct rule *rule)
{
    return rule->kind == RULE_AT_CFA || rule->kind == RULE_AT_REGISTER ||
           rule->kind == RULE_AT_EXPRESSION;
}

/* All zeroes is a row in which nothing is specified. */
struct row {
    struct rule cfa;    /* RULE_REGISTER, RULE_AT_REGISTER or RULE_EXPRESSION */
    int64_t cfa_addend; /* added to the result of `cfa`: a realigned frame keeps sp - N in a slot */
    struct rule registers[REGISTER_COUNT];
    uint8_t return_column; /* the register whose rule gives the caller's pc */
    bool signal_frame;     /* the caller was interrupted: its pc is exact and follows no call */
    bool is_overwritten;   /* the program rewrites the saved registers, so try no other rule */
};
