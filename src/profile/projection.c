#include "profile/projection.h"

/* Where a chain was last projected to, so that shared callers are spelled once. */
struct projected_chain {
    uint32_t under; /* the node of its thread and outcome; 0 if never */
    uint32_t node;
};

struct projection projection_make(const struct profile *profile)
{
    struct projection projection = {
        .thread_labels = allocate(interner_count(&profile->threads), sizeof(uint32_t)),
        .label_starts = allocate(interner_count(&profile->locations) + 1, sizeof(uint32_t)),
    };
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        projection.outcome_labels[outcome] = NO_LABEL;
    return projection;
}

void projection_free(struct projection *projection)
{
    free(projection->thread_labels);
    free(projection->label_starts);
    array_free(&projection->labels);
}

uint32_t *project_stacks(const struct profile *profile, const struct projection *projection,
                         struct tree *tree)
{
    uint32_t *stack_nodes = allocate(profile->stacks.count, sizeof *stack_nodes);
    struct projected_chain *projected = allocate(profile->chains.nodes.count, sizeof *projected);
    ARRAY(uint32_t) missing = {0};
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        uint32_t under = tree_child(tree, 0, projection->thread_labels[stack->thread]);
        if (projection->outcome_labels[stack->outcome] != NO_LABEL)
            under = tree_child(tree, under, projection->outcome_labels[stack->outcome]);

        uint32_t chain = stack->chain;
        for (; chain && projected[chain].under != under; chain = chain_callers(profile, chain))
            array_push(&missing, chain);
        uint32_t node = chain ? projected[chain].node : under;
        while (missing.count) {
            chain = missing.items[--missing.count];
            const uint32_t *starts = &projection->label_starts[chain_leaf(profile, chain)];
            for (uint32_t next = starts[0]; next < starts[1]; next++)
                node = tree_child(tree, node, projection->labels.items[next]);
            projected[chain] = (struct projected_chain){under, node};
        }
        stack_nodes[i] = node;
    }
    array_free(&missing);
    free(projected);
    return stack_nodes;
}
