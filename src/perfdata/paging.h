/*
 * Faults in and releases the pages of a mapped recording. This takes about half of the reader's
 * time. It changes no data and is safe at any moment, so it is done outside the reader's lock.
 */
#pragma once

#include "base/bytes.h"

enum {
    PAGING_DROPS = 4,
};

/* All zeroes is nothing to do. */
struct paging {
    struct bytes passed[PAGING_DROPS]; /* to be given back */
    size_t passed_count;
    struct bytes coming; /* to be faulted in */
};

/* Does the work and empties `paging`. */
void paging_do(struct paging *paging);

/* The token for one batch of samples. Its fields are private to perfdata. */
struct loan {
    uint64_t mark; /* samples yielded up to the batch's end */
    struct paging paging;
};

/* Call it before using the batch. It needs no lock, but the recording must still be open. */
static inline void loan_prepare(struct loan *loan)
{
    paging_do(&loan->paging);
}
