/*
 * The callers or the callees of one function, as a tree that starts at the function. A branch
 * weighs the stacks that hold its path, each stack once. Direct recursion is one frame. Through
 * other recursion a stack can be in several branches, as in pprof.
 */
#pragma once

#include "profile/call_tree.h"

enum relation {
    CALLERS,
    CALLEES,
};

struct relative {
    uint32_t name;  /* in the call tree */
    uint32_t depth; /* 0 for the function itself */
    uint64_t weight;
    bool is_marker; /* the stacks were cut here, for the outcome of that name */
    bool repeats;   /* a name on its path, so it is not followed */
};

struct relatives {
    ARRAY(struct relative) branches; /* in preorder, the heaviest first */
    uint64_t hidden;                 /* the weight of the cut stacks that lack the function */
};

/* A call tree of one profile, weighed. It must not move. */
struct family {
    struct call_tree tree;
    uint64_t *totals; /* by node, with all that is under it */
};

struct relatives_options {
    enum relation relation;
    uint32_t most_depth;
    double least_share; /* of the function's weight, from 0 to 1 */
};

struct name_list {
    uint32_t *items;
    size_t count, capacity;
};

/* The profile must outlive the family. */
void family_build(struct family *family, const struct profile *profile, bool by_samples);
void family_free(struct family *family);

/* The function of that name, or else all whose names hold it, and its variants; heaviest first. */
struct name_list family_find(const struct family *family, const char *wanted);

/* The caller frees `branches`. */
struct relatives relatives_of(const struct family *family, uint32_t name,
                              const struct relatives_options *options);
