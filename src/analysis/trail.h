/*
 * What the paths of one search have run. Most paths are dropped, and until then only their stack
 * pointer matters. So the emulator runs later, over just those that turn out to be wanted.
 */
#pragma once

#include "arch/code.h"
#include "arch/emulator.h"
#include "base/array.h"

/* One path's past. It is small, and valid as long as the trails that it was made in. */
struct trail {
    struct value sp;
    bool has_loaded_sp;  /* as in an emulator */
    unsigned state;      /* it began in this one, counting from 1; with 0, in the first of all */
    unsigned leg;        /* the last one since, counting from 1; 0 if there is none */
    uint64_t start, end; /* of the instructions that it has run since that leg */
};

/* A straight piece of a path, and what happened at its end. */
struct leg {
    uint64_t start, end;
    register_set forgotten;
    int32_t popped;
    unsigned previous;
    unsigned state; /* the one at its end, if that was kept; counting from 1 */
};

/* All zeroes is empty. */
struct trails {
    ARRAY(struct leg) legs;
    ARRAY(struct emulator) states;
    ARRAY(unsigned) replayed; /* scratch */
};

void trails_free(struct trails *trails);

/* A trail that begins in the emulator's state; with NULL, in that of emulator_begin(). */
struct trail trail_begin(struct trails *trails, const struct arch *arch,
                         const struct emulator *emulator);

/* Adds plain instructions. */
void trail_pass(struct trails *trails, struct trail *trail, uint64_t start, uint64_t end);

/* Adds any instruction. */
void trail_execute(struct trails *trails, struct trail *trail, struct code_reader *reader,
                   uint64_t address, const struct instruction *instruction);

/* Adds what a call or a conditional instruction may have done. `forgotten` must not hold sp. */
void trail_forget(struct trails *trails, struct trail *trail, register_set forgotten,
                  int32_t popped);

/* Runs the emulator over the trail. What it shares with trails run earlier costs little. */
void trail_replay(struct trails *trails, const struct trail *trail, struct code_reader *reader,
                  struct emulator *emulator);
