#include "profile/relatives.h"

#include "base/numbers.h"
#include "profile/spelling.h"

/* One place in the call tree at which a branch's path occurs. */
struct occurrence {
    uint32_t label; /* twice the name of its tip, plus one for a marker */
    uint32_t inner; /* its innermost node, which has its weight */
    uint32_t tip;   /* the node from which it goes on */
};

struct occurrences {
    struct occurrence *items;
    size_t count, capacity;
};

struct branch {
    const struct occurrence *first, *end;
    uint64_t weight;
};

struct search {
    const struct family *family;
    const struct relatives_options *options;
    struct relatives result;
    bool *is_on_path; /* by name */
};

void family_build(struct family *family, const struct profile *profile, bool by_samples)
{
    call_tree_build(&family->tree, profile);
    family->totals = call_tree_weigh(&family->tree, 0, by_samples);
    for (size_t node = family->tree.nodes.count; node-- > 1;)
        family->totals[family->tree.nodes.items[node].parent] += family->totals[node];
}

void family_free(struct family *family)
{
    call_tree_free(&family->tree);
    free(family->totals);
}

static int by_weight_of_name(const void *left, const void *right, void *context)
{
    const uint64_t *weights = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return COMPARE(weights[b], weights[a]) ?: COMPARE(a, b);
}

/* glibc has a variant of some functions for each kind of CPU, and its memcpy is its memmove. */
static bool is_variant(const char *name, const char *function)
{
    if (strcmp(function, "memcpy") == 0 && starts_with(name, "__memmove_"))
        return true;
    return starts_with(name, "__") && starts_with(name + 2, function) &&
           name[2 + strlen(function)] == '_';
}

struct name_list family_find(const struct family *family, const char *wanted)
{
    const struct call_tree *tree = &family->tree;
    uint64_t *weights = allocate(tree->names.count, sizeof *weights);
    for (size_t node = 0; node < tree->nodes.count; node++)
        if (tree->nodes.items[node].is_outermost)
            weights[tree->nodes.items[node].name] += family->totals[node];
    struct text text = {0};
    text_append_printable_string(&text, wanted);
    text_string(&text);
    spell_frame(&text, 0);

    struct name_list found = {0};
    array_reserve(&found, 1);
    bool is_whole_name = false;
    for (uint32_t id = 0; id < tree->names.count; id++)
        is_whole_name |= weights[id] && strcmp(tree->names.items[id], text.items) == 0;
    for (uint32_t id = 0; id < tree->names.count; id++) {
        const char *name = tree->names.items[id];
        bool matches =
            is_whole_name ? strcmp(name, text.items) == 0 : strstr(name, text.items) != NULL;
        if (weights[id] && (matches || is_variant(name, text.items)))
            array_push(&found, id);
    }
    qsort_r(found.items, found.count, sizeof *found.items, by_weight_of_name, weights);
    array_free(&text);
    free(weights);
    return found;
}

static uint32_t label_of(const struct call_node *node)
{
    return 2 * node->name + (node->role == NODE_MARKER);
}

static bool calls_itself(const struct call_node *nodes, uint32_t callee)
{
    const struct call_node *caller = &nodes[nodes[callee].parent];
    return node_is_function(caller) && caller->name == nodes[callee].name;
}

/* Adds the ways in which an occurrence goes on by one frame. */
static void extend(const struct search *search, struct occurrence from, struct occurrences *to)
{
    const struct call_node *nodes = search->family->tree.nodes.items;
    if (search->options->relation == CALLERS) {
        uint32_t tip = from.tip;
        while (calls_itself(nodes, tip))
            tip = nodes[tip].parent;
        tip = nodes[tip].parent;
        if (nodes[tip].role != NODE_COMMAND)
            array_push(to, (struct occurrence){label_of(&nodes[tip]), from.inner, tip});
        return;
    }
    for (uint32_t node = from.tip + 1; node < nodes[from.tip].end;) {
        if (calls_itself(nodes, node)) {
            node++;
        } else {
            array_push(to, (struct occurrence){label_of(&nodes[node]), node, node});
            node = nodes[node].end;
        }
    }
}

static int by_label_and_place(const void *left, const void *right)
{
    const struct occurrence *a = left;
    const struct occurrence *b = right;
    return COMPARE(a->label, b->label) ?: COMPARE(a->inner, b->inner);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct branch *a = left;
    const struct branch *b = right;
    return COMPARE(b->weight, a->weight) ?: COMPARE(a->first->label, b->first->label);
}

/* The run of sorted occurrences with the first one's label. Those under another add no weight. */
static struct branch take_branch(const struct family *family, const struct occurrence *first,
                                 const struct occurrence *limit)
{
    struct branch branch = {first, first, 0};
    for (uint32_t counted_until = 0; branch.end < limit && branch.end->label == first->label;
         branch.end++) {
        if (branch.end->inner < counted_until)
            continue;
        branch.weight += family->totals[branch.end->inner];
        counted_until = family->tree.nodes.items[branch.end->inner].end;
    }
    return branch;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than `most_depth` */
static void follow(struct search *search, struct branch branch, uint32_t depth)
{
    struct relative relative = {branch.first->label / 2, depth, branch.weight,
                                .is_marker = branch.first->label % 2};
    relative.repeats = !relative.is_marker && search->is_on_path[relative.name];
    array_push(&search->result.branches, relative);
    if (relative.is_marker || relative.repeats || depth == search->options->most_depth)
        return;

    struct occurrences longer = {0};
    for (const struct occurrence *occurrence = branch.first; occurrence < branch.end; occurrence++)
        extend(search, *occurrence, &longer);
    array_sort(&longer, by_label_and_place);
    ARRAY(struct branch) branches = {0};
    for (size_t i = 0; i < longer.count; i = (size_t)(array_last(&branches)->end - longer.items))
        array_push(&branches,
                   take_branch(search->family, longer.items + i, longer.items + longer.count));
    array_sort(&branches, heaviest_first);

    double least = search->options->least_share * (double)search->result.branches.items->weight;
    search->is_on_path[relative.name] = true;
    ARRAY_FOREACH(next, &branches)
        if ((double)next->weight >= least)
            follow(search, *next, depth + 1);
    search->is_on_path[relative.name] = false;
    array_free(&branches);
    array_free(&longer);
}

struct relatives relatives_of(const struct family *family, uint32_t name,
                              const struct relatives_options *options)
{
    const struct call_node *nodes = family->tree.nodes.items;
    struct search search = {family, options, .is_on_path = allocate(family->tree.names.count, 1)};
    struct occurrences calls = {0};
    for (uint32_t node = 0; node < family->tree.nodes.count; node++) {
        if (nodes[node].role == NODE_MARKER)
            search.result.hidden += family->totals[node];
        if (!node_is_function(&nodes[node]) || nodes[node].name != name ||
            calls_itself(nodes, node))
            continue;
        array_push(&calls, (struct occurrence){label_of(&nodes[node]), node, node});
        if (nodes[node].is_cut && nodes[node].is_outermost)
            search.result.hidden -= family->totals[node];
    }
    if (calls.count)
        follow(&search, take_branch(family, calls.items, calls.items + calls.count), 0);
    array_free(&calls);
    free(search.is_on_path);
    return search.result;
}
