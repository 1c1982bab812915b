/*
 * Reads code a run at a time: a row of plain instructions, and the one that follows them. A search
 * needs only that last one to find its way, and the others cost far less to pass than to decode.
 */
#pragma once

#include "arch/code.h"

#define NO_LIMIT UINT64_MAX

struct run {
    uint64_t address; /* of the next instruction */
    uint64_t limit;   /* the first instruction that ends here or later is the last, plain or not */
    unsigned budget;  /* how many more may come before the last */
};

/*
 * Reads on to the last instruction of the run, and leaves `run->address` there. False if there is
 * no instruction at that address.
 */
bool read_run(struct code_reader *reader, struct run *run, struct instruction *last);
