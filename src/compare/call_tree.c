#include "compare/call_tree.h"

#include "base/numbers.h"
#include "profile/spelling.h"

enum {
    ROLE_BITS = 2,
};

/* A name and a role in one number, which sorts by name. */
typedef uint32_t node_label;

/*
 * A node while the tree grows. Most have one child, which is found without hashing: only the
 * others are in the builder's table, and there are no more of those than there are stacks.
 */
struct shoot {
    node_label label;
    uint32_t first_child, next_sibling; /* 0 for none */
};

/* A profile's ids in the tree's terms. */
struct translation {
    uint32_t *function_names, *command_names; /* by string id; 0 until met */
    uint32_t *label_starts;                   /* by location id, and one more */
    ARRAY(node_label) labels;                 /* of each location in turn, outermost first */
};

struct builder {
    struct call_tree *tree;
    ARRAY(struct shoot) shoots;
    struct table later_children; /* parent and label to shoot */
    struct translation *translations;
    uint32_t marker_names[OUTCOME_COUNT];
    uint32_t *name_ranks; /* by spelling */
    struct text spelling;
};

static uint32_t add_spelling(struct builder *builder, const char *name,
                             void (*spell)(struct text *, size_t))
{
    struct text *spelling = &builder->spelling;
    spelling->count = 0;
    text_append_string(spelling, name);
    spell(spelling, 0);
    return intern(&builder->tree->spellings, spelling->items, spelling->count);
}

static void collect_names(struct builder *builder, const struct profile *profile,
                          struct translation *translation)
{
    translation->function_names = allocate(interner_count(&profile->strings), sizeof(uint32_t));
    translation->command_names = allocate(interner_count(&profile->strings), sizeof(uint32_t));
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        for (size_t i = 0; i < location->frame_count; i++) {
            string_id function = location->frames[i].function;
            if (!translation->function_names[function])
                translation->function_names[function] =
                    add_spelling(builder, profile_string(profile, function), spell_frame);
        }
    }
    for (uint32_t id = 0; id < interner_count(&profile->threads); id++) {
        string_id comm = profile_thread(profile, id)->comm;
        translation->command_names[comm] = add_spelling(
            builder, comm ? profile_string(profile, comm) : "[unknown]", spell_command);
    }
}

static int order_spellings(const void *a, const void *b, void *spellings)
{
    return strcmp(interned(spellings, *(const uint32_t *)a),
                  interned(spellings, *(const uint32_t *)b));
}

static void sort_names(struct builder *builder)
{
    struct call_tree *tree = builder->tree;
    size_t count = interner_count(&tree->spellings);
    uint32_t *ids = allocate(count, sizeof *ids);
    for (uint32_t id = 0; id < count; id++)
        ids[id] = id;
    qsort_r(ids, count, sizeof *ids, order_spellings, &tree->spellings);
    builder->name_ranks = allocate(count, sizeof *builder->name_ranks);
    for (uint32_t rank = 0; rank < count; rank++) {
        builder->name_ranks[ids[rank]] = rank;
        array_push(&tree->names, interned(&tree->spellings, ids[rank]));
    }
    free(ids);
}

static node_label label_of(const struct builder *builder, uint32_t spelling, enum node_role role)
{
    return builder->name_ranks[spelling] << ROLE_BITS | role;
}

static void label_locations(const struct builder *builder, struct tree_source *source,
                            struct translation *translation)
{
    static const uint8_t kind_uses[] = {[CODE_KERNEL] = USED_KERNEL, [CODE_JIT] = USED_JIT};
    const struct profile *profile = source->profile;
    size_t count = interner_count(&profile->locations);
    source->name_uses = allocate(builder->tree->names.count, 1);
    translation->label_starts = allocate(count + 1, sizeof(uint32_t));
    for (uint32_t id = 0; id < count; id++) {
        const struct profile_location *location = profile_location(profile, id);
        enum node_role role = location->flags & LOCATION_BORROWED ? NODE_BORROWED : NODE_FUNCTION;
        const struct profile_module *module = profile_module(profile, location->module);
        uint8_t kind_use = kind_uses[module->kind] ?: module->path ? USED_IN_USER_FILE : 0;
        for (size_t i = location->frame_count; i-- > 0;) {
            uint32_t spelling = translation->function_names[location->frames[i].function];
            array_push(&translation->labels, label_of(builder, spelling, role));
            source->name_uses[builder->name_ranks[spelling]] |=
                (uint8_t)(kind_use | (i + 1 < location->frame_count ? USED_INLINED : USED_REAL));
        }
        translation->label_starts[id + 1] = (uint32_t)translation->labels.count;
    }
}

static uint32_t later_child(struct builder *builder, uint32_t parent, node_label label)
{
    struct table_slot *slot =
        table_find_or_add(&builder->later_children, (uint64_t)parent << 32 | label);
    if (!slot->number) {
        slot->number = builder->shoots.count;
        array_push(&builder->shoots, (struct shoot){.label = label});
        struct shoot *first = &builder->shoots.items[builder->shoots.items[parent].first_child];
        array_last(&builder->shoots)->next_sibling = first->next_sibling;
        first->next_sibling = (uint32_t)slot->number;
    }
    return (uint32_t)slot->number;
}

static inline uint32_t descend(struct builder *builder, uint32_t parent, node_label label)
{
    uint32_t child = builder->shoots.items[parent].first_child;
    if (child)
        return builder->shoots.items[child].label == label ? child
                                                           : later_child(builder, parent, label);
    child = builder->shoots.items[parent].first_child = (uint32_t)builder->shoots.count;
    array_push(&builder->shoots, (struct shoot){.label = label});
    return child;
}

static void add_stacks(struct builder *builder, struct tree_source *source,
                       const struct translation *translation)
{
    const struct profile *profile = source->profile;
    source->stack_nodes = allocate(profile->stacks.count, sizeof *source->stack_nodes);
    for (size_t i = 0; i < profile->stacks.count; i++) {
        const struct profile_stack *stack = &profile->stacks.items[i];
        uint32_t command = translation->command_names[profile_thread(profile, stack->thread)->comm];
        uint32_t node = descend(builder, 0, label_of(builder, command, NODE_COMMAND));
        if (outcome_is_truncation(stack->outcome))
            node = descend(builder, node,
                           label_of(builder, builder->marker_names[stack->outcome], NODE_MARKER));
        struct profile_chain chain = profile_chain(profile, stack->chain);
        for (size_t level = chain.depth; level-- > 0;) {
            const uint32_t *starts = &translation->label_starts[chain.locations[level]];
            for (uint32_t next = starts[0], end = starts[1]; next < end; next++)
                node = descend(builder, node, translation->labels.items[next]);
        }
        source->stack_nodes[i] = node;
    }
}

struct visit {
    node_label label;
    uint32_t shoot, parent;
};

static int order_visits_backwards(const void *a, const void *b)
{
    return COMPARE(((const struct visit *)b)->label, ((const struct visit *)a)->label);
}

/* Lays the shoots out in preorder. Each shoot's `label` is overwritten with its node's number. */
static void lay_out(struct builder *builder)
{
    struct call_tree *tree = builder->tree;
    struct shoot *shoots = builder->shoots.items;
    array_reserve(&tree->nodes, builder->shoots.count);
    ARRAY(struct visit) pending = {0};
    array_push(&pending, (struct visit){.label = NODE_COMMAND});
    while (pending.count) {
        struct visit visit = pending.items[--pending.count];
        uint32_t node = shoots[visit.shoot].label = (uint32_t)tree->nodes.count;
        tree->nodes.items[tree->nodes.count++] = (struct call_node){
            .parent = visit.parent,
            .end = node + 1,
            .name = visit.label >> ROLE_BITS,
            .role = visit.label & ((1U << ROLE_BITS) - 1),
        };
        size_t first = pending.count;
        for (uint32_t child = shoots[visit.shoot].first_child; child;
             child = shoots[child].next_sibling)
            array_push(&pending, (struct visit){shoots[child].label, child, node});
        if (pending.count > first + 1)
            qsort(pending.items + first, pending.count - first, sizeof *pending.items,
                  order_visits_backwards);
    }
    array_free(&pending);
    ARRAY_FOREACH(source, &tree->sources)
        for (size_t i = 0; i < source->profile->stacks.count; i++)
            source->stack_nodes[i] = shoots[source->stack_nodes[i]].label;
}

static void annotate(struct call_tree *tree)
{
    struct call_node *nodes = tree->nodes.items;
    for (size_t i = tree->nodes.count; i-- > 1;)
        nodes[nodes[i].parent].end = MAX(nodes[nodes[i].parent].end, nodes[i].end);
    uint32_t *active_until = allocate(tree->names.count, sizeof *active_until);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        struct call_node *node = &nodes[i];
        node->is_cut = node->role == NODE_MARKER || nodes[node->parent].is_cut;
        node->is_outermost = node_is_function(node) && i >= active_until[node->name];
        if (node->is_outermost)
            active_until[node->name] = node->end;
    }
    free(active_until);
}

void call_tree_build(struct call_tree *tree, const struct profile *const *profiles, size_t count)
{
    *tree = (struct call_tree){0};
    struct builder builder = {.tree = tree};
    builder.translations = allocate(count, sizeof *builder.translations);
    intern_string(&tree->spellings, "");
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        builder.marker_names[outcome] = intern_string(&tree->spellings, outcome_name(outcome));
    for (size_t i = 0; i < count; i++)
        collect_names(&builder, profiles[i], &builder.translations[i]);
    sort_names(&builder);

    array_resize(&builder.shoots, 1);
    array_resize(&tree->sources, count);
    for (size_t i = 0; i < count; i++) {
        struct translation *translation = &builder.translations[i];
        tree->sources.items[i].profile = profiles[i];
        label_locations(&builder, &tree->sources.items[i], translation);
        add_stacks(&builder, &tree->sources.items[i], translation);
        free(translation->function_names);
        free(translation->command_names);
        free(translation->label_starts);
        array_free(&translation->labels);
    }
    lay_out(&builder);
    annotate(tree);
    array_free(&builder.shoots);
    array_free(&builder.spelling);
    table_free(&builder.later_children);
    free(builder.translations);
    free(builder.name_ranks);
}

void call_tree_free(struct call_tree *tree)
{
    ARRAY_FOREACH(source, &tree->sources) {
        free(source->stack_nodes);
        free(source->name_uses);
    }
    array_free(&tree->sources);
    array_free(&tree->nodes);
    array_free(&tree->names);
    interner_free(&tree->spellings);
}

uint64_t *call_tree_weigh(const struct call_tree *tree, size_t source, bool by_samples)
{
    uint64_t *self = allocate(tree->nodes.count, sizeof *self);
    const struct profile *profile = tree->sources.items[source].profile;
    const uint32_t *nodes = tree->sources.items[source].stack_nodes;
    for (size_t i = 0; i < profile->stacks.count; i++)
        self[nodes[i]] =
            add_saturating(self[nodes[i]], stack_weight(&profile->stacks.items[i], by_samples));
    return self;
}

void call_tree_accumulate(const struct call_tree *tree, uint64_t *weights)
{
    for (size_t i = tree->nodes.count; i-- > 1;) {
        uint32_t parent = tree->nodes.items[i].parent;
        weights[parent] = add_saturating(weights[parent], weights[i]);
    }
}
