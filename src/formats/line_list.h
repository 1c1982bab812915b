/*
 * Sums a profile's stacks as lines of words, and lists them in bytewise order. Lines are paths in a
 * tree of words. A word ends in `;` unless it is a line's last, so the order of the tree with its
 * siblings in bytewise order is that of the lines. Long names are thus compared only once.
 */
#pragma once

#include "profile/projection.h"

/* A node of the tree. */
struct listed_word {
    uint64_t weight; /* of the line that it ends */
    uint32_t label;  /* twice the word's id, plus 1 if it ends a line and so lacks its `;` */
    uint32_t depth;  /* 0 for a line's first */
};

/* In preorder. */
struct line_list {
    struct listed_word *items;
    size_t count, capacity;
};

struct line_source {
    const struct profile *profile;
    const struct projection *projection; /* whose labels are those of words with their `;` */
    const struct interner *words;        /* each ends in its only `;` */
    bool counts_samples;
};

/* The profile's parts are worked on side by side. The caller frees the list. */
struct line_list list_lines(struct line_source source, unsigned threads);

static inline uint32_t label_of_word(uint32_t word)
{
    return 2 * word;
}

static inline bool label_ends_line(uint32_t label)
{
    return label % 2;
}

static inline struct bytes label_text(const struct interner *words, uint32_t label)
{
    return (struct bytes){interned(words, label / 2),
                          interned_size(words, label / 2) - label_ends_line(label)};
}
