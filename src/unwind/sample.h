/* Gives any sample its frames and its one outcome: the kernel's chain, then the user stack. */
#pragma once

#include "unwind/lockstep.h"
#include "unwind/skid.h"

/* One sample on its way. It may be used again, and its owner frees `frames` in the end. */
struct unwinding {
    struct walk_input input;
    bool event_has_chain;

    struct frames frames; /* leaf first */
    struct walk_result result;

    /* Private. */
    bool is_walking;
    struct leaf leaf;
    struct walk walk;
    struct skid skid;
};

/* Turns up to LOCKSTEP_WALKS inputs into frames and results. More at once are faster. */
void unwind_samples(struct site_cache *sites, struct unwinding *unwindings, size_t count);
