/*
 * Folded stacks, flamegraph.pl's input: `comm;root;...;leaf WEIGHT`, summed and sorted bytewise.
 * Whatever the names hold, a `;` only ever separates frames and the last space starts the weight.
 */
#pragma once

#include "formats/line_list.h"

#include <stdio.h>

enum annotation {
    ANNOTATE_KERNEL = 1, /* _[k] */
    ANNOTATE_JIT = 2,    /* _[j] */
    ANNOTATE_INLINE = 4, /* _[i] */
};

struct folded_options {
    unsigned annotations; /* enum annotation */
    bool inlines, lines;
    bool addresses; /* for unnamed frames that are not grouped */
    bool marks;     /* a marker frame under each cut stack, and _[s] on borrowed frames */
    bool counts_samples;
    unsigned threads;
};

/* Lines that are ready to be written. They no longer need their profile. */
struct folded_lines {
    struct interner words;
    struct line_list list;
};

struct folded_lines fold_profile(const struct profile *profile,
                                 const struct folded_options *options);

/* Frees the lines. */
void folded_write(struct folded_lines *lines, FILE *out);
