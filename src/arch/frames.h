/* The two ways to derive a row from code. Both take their address as analyse_frame() does. */
#pragma once

#include "arch/explorer.h"

struct finding {
    struct row row;
    unsigned doubt;
    register_set yet_to_save; /* the row has slots for these, which the prologue is still to fill */
};

/* Follows the code to where it leaves its function, and sees what it restores from where. */
bool frame_from_epilogue(const struct code_view *code, uint64_t address, bool is_return,
                         struct finding *finding);

/* Follows the code from `start`, a function's entry, and sees what it saves where. */
bool frame_from_prologue(const struct code_view *code, uint64_t start, uint64_t address,
                         bool is_return, unsigned budget, struct finding *finding);

/* The same for a function whose entry is not known, if the code before `address` shows one. */
bool frame_from_unknown_prologue(const struct code_view *code, uint64_t address, bool is_return,
                                 struct finding *finding);

/* Whether `address` is in the part of clone() that only the new thread runs. */
bool is_clone_child(const struct code_view *code, uint64_t address);

/* The row for a machine that began at a function's entry. */
bool row_since_entry(const struct machine *machine, const struct arch *arch, struct row *row);

/* The CFA in terms of the registers at a function's entry. */
static inline struct value entry_cfa(const struct arch *arch)
{
    return value_plus(value_of(arch->sp), arch->link_register == NO_REGISTER ? arch->word_size : 0);
}

static inline uint8_t return_column(const struct arch *arch)
{
    return arch->link_register == NO_REGISTER ? arch->pc : arch->link_register;
}
