/*
 * A prefix tree: sequences of 32-bit labels, each stored as the node in which it ends. Node 0 is
 * the root, and a node's number is higher than its parent's. Not thread-safe.
 */
#pragma once

#include "base/array.h"
#include "base/table.h"

struct tree_node {
    uint32_t label;
    uint32_t parent;
    uint32_t first_child; /* 0 for none */
};

/* Most nodes have one child, which is found without hashing; only the others are in the table. */
struct tree {
    ARRAY(struct tree_node) nodes;
    struct table later_children;
};

void tree_init(struct tree *tree);
void tree_free(struct tree *tree);

uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t label);

/* The child with that label, which is added if there is none. */
static inline uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t first = tree->nodes.items[parent].first_child;
    if (!first)
        return tree_add_child(tree, parent, label);
    if (tree->nodes.items[first].label == label)
        return first;
    const struct table_slot *slot =
        table_find(&tree->later_children, (uint64_t)parent << 32 | label);
    return slot ? (uint32_t)slot->number : tree_add_child(tree, parent, label);
}

/*
 * By node, its position in preorder with siblings in the order of `ranks[label]`, each of which is
 * below `rank_count`. It takes linear time. The caller frees the result.
 */
uint32_t *tree_preorder(const struct tree *tree, const uint32_t *ranks, size_t rank_count);
