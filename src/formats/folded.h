/*
 * Folded stacks, flamegraph.pl's input: `comm;root;...;leaf WEIGHT`, summed and sorted bytewise.
 * Whatever the names hold, a `;` only ever separates frames and the last space starts the weight.
 */
#pragma once

#include "profile/profile.h"

#include <stdio.h>

enum folded_root {
    ROOT_COMM, /* app */
    ROOT_PID,  /* app-12 */
    ROOT_TID,  /* app-12/13 */
};

enum annotation {
    ANNOTATE_KERNEL = 1, /* _[k] */
    ANNOTATE_JIT = 2,    /* _[j] */
    ANNOTATE_INLINE = 4, /* _[i] */
};

struct folded_options {
    enum folded_root root;
    unsigned annotations; /* enum annotation */
    bool inlines, lines;
    bool addresses; /* for unnamed frames */
    bool marks;     /* a marker frame under each cut stack */
    bool counts_samples;
};

void folded_write(const struct profile *profile, const struct folded_options *options, FILE *out);
