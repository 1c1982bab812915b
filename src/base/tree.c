#include "base/tree.h"

enum {
    SMALL_INDEX = 1 << 16, /* grows faster, since growing visits every node */
};

void tree_init(struct tree *tree)
{
    *tree = (struct tree){.index = allocate(1, sizeof *tree->index)};
    array_resize(&tree->nodes, 1);
}

void tree_free(struct tree *tree)
{
    array_free(&tree->nodes);
    free(tree->index);
    tree->index = NULL;
}

static void grow_index(struct tree *tree)
{
    free(tree->index);
    tree->index_mask =
        tree->index_mask < SMALL_INDEX ? 4 * tree->index_mask + 3 : 2 * tree->index_mask + 1;
    tree->index = allocate(tree->index_mask + 1, sizeof *tree->index);
    for (uint32_t child = 1; child < tree->nodes.count; child++) {
        struct tree_node node = tree->nodes.items[child];
        if (tree->nodes.items[node.parent].first_child != child)
            *tree_index_place(tree, node.parent, node.label) = child;
    }
}

uint32_t tree_add_child(struct tree *tree, uint32_t parent, uint32_t label)
{
    uint32_t child = (uint32_t)tree->nodes.count;
    array_push(&tree->nodes, (struct tree_node){.label = label, .parent = parent});
    if (!tree->nodes.items[parent].first_child)
        tree->nodes.items[parent].first_child = child;
    else if (2 * ++tree->indexed > tree->index_mask)
        grow_index(tree);
    else
        *tree_index_place(tree, parent, label) = child;
    return child;
}

/* All nodes but the root, by a counting sort. */
static uint32_t *nodes_by_rank(const struct tree *tree, const uint32_t *ranks, size_t rank_count)
{
    const struct tree_node *nodes = tree->nodes.items;
    uint32_t *starts = allocate(rank_count + 1, sizeof *starts);
    for (size_t node = 1; node < tree->nodes.count; node++)
        starts[ranks[nodes[node].label] + 1]++;
    for (size_t rank = 1; rank < rank_count; rank++)
        starts[rank] += starts[rank - 1];
    uint32_t *sorted = allocate(tree->nodes.count, sizeof *sorted);
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        sorted[starts[ranks[nodes[node].label]]++] = node;
    free(starts);
    return sorted;
}

uint32_t *tree_preorder(const struct tree *tree, const uint32_t *ranks, size_t rank_count)
{
    const struct tree_node *nodes = tree->nodes.items;
    size_t count = tree->nodes.count;
    /* First the number of each node's descendants, */
    uint32_t *positions = allocate(count, sizeof *positions);
    for (size_t node = count; node-- > 1;)
        positions[nodes[node].parent] += positions[node] + 1;

    /* then its distance from its parent, which its lower-ranked siblings' subtrees fill, */
    uint32_t *sorted = nodes_by_rank(tree, ranks, rank_count);
    uint32_t *filled = allocate(count, sizeof *filled);
    for (size_t i = 0; i + 1 < count; i++) {
        uint32_t *before = &filled[nodes[sorted[i]].parent];
        uint32_t size = positions[sorted[i]] + 1;
        positions[sorted[i]] = *before + 1;
        *before += size;
    }
    free(filled);
    free(sorted);

    /* and from the root. */
    positions[0] = 0;
    for (size_t node = 1; node < count; node++)
        positions[node] += positions[nodes[node].parent];
    return positions;
}
