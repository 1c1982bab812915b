#include "base/tree.h"
#include "support/support.h"

enum {
    LABELS = 5,
    LONGEST = 6,
};

static const uint32_t ranks[LABELS] = {3, 0, 4, 1, 2};

/* The ranks from the root down, as letters, which compare as the nodes should. */
static void spell(const struct tree *tree, uint32_t node, char *end)
{
    if (!node)
        return;
    spell(tree, tree->nodes.items[node].parent, end);
    end[strlen(end)] = (char)('a' + ranks[tree->nodes.items[node].label]);
}

Test(tree, stores_each_sequence_once_and_lists_them_in_order)
{
    struct tree tree;
    tree_init(&tree);
    uint64_t seed = 1;
    for (int sequence = 0; sequence < 2000; sequence++) {
        uint32_t node = 0;
        for (uint64_t left = next_random(&seed) % (LONGEST + 1); left > 0; left--) {
            uint32_t label = (uint32_t)(next_random(&seed) % LABELS);
            uint32_t child = tree_child(&tree, node, label);
            struct tree_node added = tree.nodes.items[child];
            cr_assert(child > node && added.parent == node && added.label == label);
            node = child;
        }
    }
    uint32_t *positions = tree_preorder(&tree, ranks, LABELS);
    char(*listed)[LONGEST + 1] = allocate(tree.nodes.count, sizeof *listed);
    for (uint32_t node = 0; node < tree.nodes.count; node++)
        spell(&tree, node, listed[positions[node]]);
    for (size_t i = 1; i < tree.nodes.count; i++)
        cr_assert_str_lt(listed[i - 1], listed[i]);
    free(listed);
    free(positions);
    tree_free(&tree);
}
