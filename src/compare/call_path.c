#include "compare/call_path.h"

#include <math.h>

/* One place where the function is called, followed outwards. */
struct strand {
    uint32_t node;
    int64_t growth; /* positive in the direction of the function's change */
};

typedef ARRAY(struct strand) strand_array;

void path_finder_init(struct path_finder *finder, const struct comparison *comparison)
{
    const struct call_tree *tree = &comparison->tree;
    *finder = (struct path_finder){
        .comparison = comparison,
        .first_nodes = allocate(tree->names.count, sizeof *finder->first_nodes),
        .next_nodes = allocate(tree->nodes.count, sizeof *finder->next_nodes),
        .growth_before = allocate(tree->nodes.count + 1, sizeof *finder->growth_before),
        .votes = allocate(tree->names.count, sizeof *finder->votes),
    };
    for (uint32_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        finder->growth_before[i + 1] = finder->growth_before[i] + node_growth(comparison, i);
        if (node_is_function(node)) {
            finder->next_nodes[i] = finder->first_nodes[node->name];
            finder->first_nodes[node->name] = i;
        }
    }
}

void path_finder_free(struct path_finder *finder)
{
    free(finder->first_nodes);
    free(finder->next_nodes);
    free(finder->growth_before);
    free(finder->votes);
}

/* 0 for an outermost frame. */
static uint32_t caller_of(const struct path_finder *finder, uint32_t node)
{
    const struct call_node *nodes = finder->comparison->tree.nodes.items;
    const struct call_node *parent = &nodes[nodes[node].parent];
    return node_is_function(parent) ? parent->name : 0;
}

/* Keeps the strands of the caller with the most growth, and moves them up to it. */
static uint32_t follow_best_caller(struct path_finder *finder, strand_array *strands,
                                   int64_t *growth)
{
    ARRAY_FOREACH(strand, strands)
        finder->votes[caller_of(finder, strand->node)] += strand->growth;
    uint32_t best = 0;
    *growth = 0;
    ARRAY_FOREACH(strand, strands) {
        uint32_t caller = caller_of(finder, strand->node);
        if (finder->votes[caller] > *growth) {
            best = caller;
            *growth = finder->votes[caller];
        }
        finder->votes[caller] = 0;
    }
    const struct call_node *nodes = finder->comparison->tree.nodes.items;
    size_t kept = 0;
    ARRAY_FOREACH(strand, strands)
        if (caller_of(finder, strand->node) == best)
            strands->items[kept++] = (struct strand){nodes[strand->node].parent, strand->growth};
    strands->count = kept;
    return best;
}

struct call_path path_finder_trace(struct path_finder *finder, uint32_t name, enum measure measure,
                                   size_t longest)
{
    const struct comparison *comparison = finder->comparison;
    double size = change_size(&comparison->functions[name].by[measure]);
    strand_array strands = {0};
    for (uint32_t i = finder->first_nodes[name]; i; i = finder->next_nodes[i]) {
        const struct call_node *node = &comparison->tree.nodes.items[i];
        uint32_t end = measure == MEASURE_SELF ? i + 1 : node->end;
        int64_t growth = finder->growth_before[end] - finder->growth_before[i];
        if (growth && (measure == MEASURE_SELF || node->is_outermost))
            array_push(&strands, (struct strand){i, size > 0 ? growth : -growth});
    }

    struct call_path path = {.carried = 1};
    array_push(&path.names, name);
    while (path.names.count < longest) {
        int64_t growth;
        uint32_t caller = follow_best_caller(finder, &strands, &growth);
        double carried = fmin((double)growth * NODE_WEIGHT_UNIT / fabs(size), 1);
        if (!growth || (carried < 0.5 && path.names.count > 1))
            break;
        if (!caller) {
            path.reaches_root = !comparison->tree.nodes.items[strands.items[0].node].is_cut;
            break;
        }
        array_push(&path.names, caller);
        path.carried = carried;
    }
    array_free(&strands);
    return path;
}
