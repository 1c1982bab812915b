/* The two ways to derive a row from code. */
#pragma once

#include "analysis/explorer.h"

enum {
    EDGE_BUDGET = 64, /* instructions: enough for any prologue or epilogue */
};

struct finding {
    struct row row;
    unsigned doubt;
    /*
     * Registers that the path stores through sp, while it finds the frame through another register.
     * In a prologue those are the same slots, and the row lists them before they are filled.
     */
    register_set yet_to_save;
    register_set unchanged; /* scratch registers too, if the function runs straight to its end */
};

/* An instruction at which a frame is wanted. */
struct goal {
    uint64_t address;
    bool is_return;
    bool shuns_fp;       /* the row must not depend on the frame pointer */
    bool is_in_function; /* that the search starts at, though its extent is not known */
    bool is_near_entry;  /* look no further back than a prologue is long */
    bool is_near_exit;   /* look no further ahead than an epilogue is long */
    bool is_case;        /* like a switch's, its code ends in an indirect jump with sp unchanged */
};

/*
 * Follows the code to where it leaves its function, and sees what it restores from where. On
 * failure, sets `goal->is_case`.
 */
bool frame_from_epilogue(const struct code_view *code, struct goal *goal, struct finding *finding);

/* Follows the code from `start`, a function's entry, and sees what it saves where. */
bool frame_from_prologue(const struct code_view *code, uint64_t start, struct goal goal,
                         unsigned budget, struct finding *finding);

/* The same for a function whose entry is not known, if the code before the goal shows one. */
bool frame_from_unknown_prologue(const struct code_view *code, struct goal goal,
                                 struct finding *finding);

/* For a long function such as `main` or an interpreter. Tries only the nearest prologue. */
bool frame_from_far_prologue(const struct code_view *code, struct goal goal,
                             struct finding *finding);

/* Whether `address` lies between an epilogue and the indirect tail call that it leads up to. */
bool is_past_epilogue(const struct code_view *code, uint64_t address);

/* The two halves of frame_from_prologue(). */
bool find_path(const struct code_view *code, uint64_t start, struct goal goal, unsigned budget,
               struct route *route);
bool describe_route(const struct route *route, const struct code_view *code,
                    struct finding *finding);

/* Finds the path from the nearest address before the goal that some call leads to. */
bool find_path_from_called(const struct code_view *code, struct goal goal, struct route *route);

/* Whether `address` is in the part of clone() that only the new thread runs. */
bool is_clone_child(const struct code_view *code, uint64_t address);

/* The row for an emulator that began at a function's entry. */
bool row_since_entry(const struct emulator *emulator, const struct arch *arch, struct row *row);

/* The CFA in terms of the registers at a function's entry. */
static inline struct value entry_cfa(const struct arch *arch)
{
    return value_plus(value_of(arch->sp), arch->pushed_by_call);
}
