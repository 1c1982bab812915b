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

/*
 * Most nodes have one child, which is found without hashing. The others are in an index by parent
 * and label. Unlike a `struct table` it holds only their numbers, and so fits in the CPU's cache.
 */
struct tree {
    ARRAY(struct tree_node) nodes;
    uint32_t *index; /* at most half full */
    size_t index_mask, indexed;
};

void tree_init(struct tree *tree);
void tree_free(struct tree *tree);

uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t label);

/* The place in the index that has that child, or the empty one that would. */
static inline uint32_t *tree_index_place(const struct tree *tree, uint32_t parent, uint32_t label)
{
    for (size_t i = table_spread((uint64_t)parent << 32 | label);; i++) {
        uint32_t *place = &tree->index[i & tree->index_mask];
        const struct tree_node *node = &tree->nodes.items[*place];
        if (!*place || (node->label == label && node->parent == parent))
            return place;
    }
}

/* The child with that label, which is added if there is none. */
static inline uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t first = tree->nodes.items[parent].first_child;
    if (!first)
        return tree_add_child(tree, parent, label);
    if (tree->nodes.items[first].label == label)
        return first;
    uint32_t later = *tree_index_place(tree, parent, label);
    return later ? later : tree_add_child(tree, parent, label);
}

/*
 * By node, its position in preorder with siblings in the order of `ranks[label]`, each of which is
 * below `rank_count`. It takes linear time. The caller frees the result.
 */
uint32_t *tree_preorder(const struct tree *tree, const uint32_t *ranks, size_t rank_count);
