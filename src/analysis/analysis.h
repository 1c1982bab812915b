/*
 * Derives rows by reading the code, for addresses that no CFI describes. It follows the
 * instructions' effects and never looks at a stack; where it cannot be sure, it declines.
 * These are pure functions of the code, with a bounded cost. Callers cache the results.
 */
#pragma once

#include "arch/arch.h"

enum analysis_result {
    ANALYSIS_FAILED,
    ANALYSIS_ROW,           /* relative to the stack pointer */
    ANALYSIS_FRAME_POINTER, /* relative to a frame pointer that the code sets up */
    ANALYSIS_STUB,          /* in a PLT entry */
    ANALYSIS_OTHER_STACK,   /* the function has switched stacks, and its caller is on the old one */
    ANALYSIS_OUTERMOST,     /* a program's, thread's or fiber's first function: it has no caller */
};

/*
 * The row before the instruction at `address` runs. With `is_return`, `address` is a return
 * address and the row is the one that holds while the call before it is in progress.
 */
enum analysis_result analyse_frame(const struct code_view *code, uint64_t address, bool is_return,
                                   struct row *row);

/* Whether this is a program's, thread's or fiber's first function, whatever its CFI says. */
bool analyse_outermost(const struct code_view *code, uint64_t address, bool is_return);

/*
 * The same for an interrupted pc, but only where no call lies between it and its function's entry
 * or exit, so that nothing is assumed. That covers prologues and epilogues, and costs little.
 */
bool analyse_frame_edge(const struct code_view *code, uint64_t entry, uint64_t address,
                        struct row *row);

/*
 * The row during a call in terms of `base`, which is sp or the frame pointer, if the prologue
 * allows that. It serves when the other of the two is lost or false.
 */
bool analyse_frame_from(const struct code_view *code, uint64_t return_address, uint8_t base,
                        struct row *row);

/* The PLT section that holds `address`; absent if there is none. */
struct region plt_around(const struct code_view *code, uint64_t address);

/* The row at a function's first instruction. */
void entry_row(const struct arch *arch, struct row *row);

/* The row, if the next instructions return with no branch, call or change of stack. */
bool analyse_leaf_return(const struct code_view *code, uint64_t address, struct row *row);

/* Whether clone() has just returned here, in the new thread as well as in its parent. */
bool analyse_clone_return(const struct code_view *code, uint64_t address);

/*
 * The registers that hold the caller's values at `address`, because the function leaves from there
 * without loading or changing them. Compilers do not note pops in the CFI, so this tells a
 * finished epilogue from a save into the red zone.
 */
register_set analyse_restored_registers(const struct code_view *code, uint64_t address);

enum call_kind {
    CALL_NONE,     /* no call ends here, so nothing returns here */
    CALL_DIRECT,   /* only a call to `target` */
    CALL_ANYWHERE, /* an indirect call */
    CALL_PLANTED,  /* no call, but a fiber's or goroutine's first function returns here */
    /* Code that was read later has no call here. A rule from such code must not lead to it. */
    CALL_UNSEEN,
};

struct call_site {
    enum call_kind kind;
    uint64_t target; /* without its mode bit */
};

/* What precedes a supposed return address. Runs for every distinct caller, so it is cheap. */
struct call_site analyse_call_site(const struct code_view *code, uint64_t return_address);

/*
 * Whether a call to `target` can get into the bytes from `first` to `last` with no further call: by
 * branches, tail calls or stubs. For code in another module, both are 0. True when in doubt.
 */
bool analyse_may_reach(const struct code_view *code, uint64_t target, uint64_t first,
                       uint64_t last);
