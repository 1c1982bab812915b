#include "compare/blame.h"

/* A caller is blamed instead of its callee if its relative growth is nearly as large. */
#define NEARLY_AS_SHARP 0.85

/* By name, leaving out the stacks of the culprits found so far. */
struct suspect {
    double growth[MEASURE_COUNT];
    double under_culprit; /* self growth */
};

/* 0 unless it really grew, and mostly outside the stacks of the culprits found so far. */
static double suspicion(const struct comparison *comparison, const struct suspect *suspects,
                        uint32_t name, enum measure measure)
{
    const struct change *change = &comparison->functions[name].by[measure];
    if (!really_grew(change) || suspects[name].growth[measure] < change_size(change) / 2)
        return 0;
    return sharpness(&comparison->functions[name], measure);
}

/* `growths` is by node, and becomes inclusive. */
static void sum_growth(const struct comparison *comparison, const bool *is_blamed, double *growths,
                       struct suspect *suspects)
{
    for (size_t i = comparison->tree.nodes.count; i-- > 1;) {
        const struct call_node *node = &comparison->tree.nodes.items[i];
        double self = is_blamed[i] ? 0 : (double)node_growth(comparison, i) * NODE_WEIGHT_UNIT;
        growths[i] += self;
        growths[node->parent] += growths[i];
        suspects[node->name].growth[MEASURE_SELF] += self;
        suspects[node->name].growth[MEASURE_INCLUSIVE] += node->is_outermost ? growths[i] : 0;
    }
}

/* The sharpest function, or its outermost caller that is nearly as sharp. The name is 0 if none. */
static struct culprit choose(const struct comparison *comparison, const struct suspect *suspects,
                             const double *growths)
{
    struct culprit culprit = {0};
    double best = 0;
    for (uint32_t name = 1; name < comparison->tree.names.count; name++)
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            if (suspicion(comparison, suspects, name, measure) > best) {
                best = suspicion(comparison, suspects, name, measure);
                culprit = (struct culprit){.name = name, .measure = measure};
            }
    const struct call_node *nodes = comparison->tree.nodes.items;
    uint32_t site = 0;
    for (uint32_t i = 1; i < comparison->tree.nodes.count; i++)
        if (nodes[i].name == culprit.name && (!site || growths[i] > growths[site]))
            site = i;
    for (uint32_t i = nodes[site].parent; i; i = nodes[i].parent)
        if (nodes[i].name != culprit.name && suspicion(comparison, suspects, nodes[i].name,
                                                       MEASURE_INCLUSIVE) >= NEARLY_AS_SHARP * best)
            culprit = (struct culprit){.name = nodes[i].name, .measure = MEASURE_INCLUSIVE};
    return culprit;
}

/* Marks the culprit's stacks, and finds its hot spot. */
static void charge(const struct comparison *comparison, struct culprit *culprit, bool *is_blamed,
                   struct suspect *suspects)
{
    const struct call_node *nodes = comparison->tree.nodes.items;
    for (uint32_t i = 1, end = 0; i < comparison->tree.nodes.count; i++) {
        if (i >= end && nodes[i].name == culprit->name)
            end = culprit->measure == MEASURE_SELF ? i + 1 : nodes[i].end;
        if (i < end && !is_blamed[i])
            suspects[nodes[i].name].under_culprit += (double)node_growth(comparison, i);
        is_blamed[i] |= i < end;
    }
    uint32_t hottest = culprit->name;
    for (uint32_t name = 1; name < comparison->tree.names.count; name++)
        if (suspects[name].under_culprit > suspects[hottest].under_culprit)
            hottest = name;
    culprit->hot_spot = hottest == culprit->name ? 0 : hottest;
}

size_t blame_find(const struct comparison *comparison, struct culprit *culprits, size_t limit)
{
    bool *is_blamed = allocate(comparison->tree.nodes.count, sizeof *is_blamed);
    size_t count = 0;
    for (bool found = true; found && count < limit; count += found) {
        struct suspect *suspects = allocate(comparison->tree.names.count, sizeof *suspects);
        double *growths = allocate(comparison->tree.nodes.count, sizeof *growths);
        sum_growth(comparison, is_blamed, growths, suspects);
        culprits[count] = choose(comparison, suspects, growths);
        found = culprits[count].name;
        if (found)
            charge(comparison, &culprits[count], is_blamed, suspects);
        free(growths);
        free(suspects);
    }
    free(is_blamed);
    return count;
}
