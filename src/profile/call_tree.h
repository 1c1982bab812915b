/*
 * The stacks of several profiles as one tree of names, with inlined calls expanded. Addresses,
 * files and thread ids are gone, so profiles of different builds meet in the same nodes. The shape
 * is that of folded output: the root, a command, a marker if the stack was cut, then functions.
 *
 * Names are sorted and nodes are in preorder with children sorted by name, so every number here
 * follows from the content alone.
 */
#pragma once

#include "profile/profile.h"

enum node_role {
    NODE_FUNCTION,
    NODE_BORROWED, /* a function in a frame that was stitched on */
    NODE_COMMAND,  /* the root too */
    NODE_MARKER,   /* its name is the outcome's */
};

struct call_node {
    uint32_t parent; /* the root, node 0, is its own */
    uint32_t end;    /* the node after its last descendant */
    uint32_t name;
    uint8_t role;      /* enum node_role */
    bool is_outermost; /* a function that none of its callers repeats */
    bool is_cut;       /* at or under a marker */
};

/* How a name was seen in any of the profiles. */
enum name_uses {
    USED_REAL = 1,
    USED_INLINED = 2,
    USED_KERNEL = 4,
    USED_JIT = 8,
    USED_IN_USER_FILE = 16, /* folded stacks name no files */
};

struct tree_source {
    uint32_t *stack_nodes;              /* by stack, the node it ends in */
    const struct profile_stack *stacks; /* the profile's; only their counts are read */
    size_t stack_count;
};

/*
 * Profiles that are to begin one or more trees. Of each profile only the array of stacks has to
 * outlive the draft and those trees, so many profiles never need to be in memory together. All
 * zeroes is empty.
 */
struct tree_draft {
    struct interner spellings;
    ARRAY(uint8_t) name_uses; /* by spelling */
    struct tree paths;        /* a label is a spelling and a role */
    ARRAY(struct tree_source) sources;
};

struct call_tree {
    ARRAY(const char *) names; /* the first is the root's, which is empty */
    ARRAY(struct call_node) nodes;
    ARRAY(struct tree_source) sources;
    uint8_t *name_uses;     /* by name, enum name_uses */
    struct arena spellings; /* owns the names */
};

void tree_draft_add(struct tree_draft *draft, const struct profile *profile);
struct tree_draft tree_draft_copy(const struct tree_draft *draft);
void tree_draft_free(struct tree_draft *draft);

/* Takes over the draft, which holds at least one profile. */
void call_tree_finish(struct call_tree *tree, struct tree_draft *draft);
/* The tree of one profile, which must outlive it. */
void call_tree_build(struct call_tree *tree, const struct profile *profile);
void call_tree_free(struct call_tree *tree);

/* By node, the weight of the source's stacks that end there. The caller frees it. */
uint64_t *call_tree_weigh(const struct call_tree *tree, size_t source, bool by_samples);

static inline bool node_is_function(const struct call_node *node)
{
    return node->role <= NODE_BORROWED;
}

static inline uint64_t stack_weight(const struct profile_stack *stack, bool by_samples)
{
    return by_samples && stack->samples ? stack->samples : stack->weight;
}
