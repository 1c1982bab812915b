/*
 * Work on the page tables that reading a mapped recording calls for. It is about half of a reader's
 * time, changes no data, and is safe at any moment, so it is done outside the reader's lock.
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

/* Does the work and empties `paging`. The recording must still be open. */
void paging_do(struct paging *paging);
