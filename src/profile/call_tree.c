#include "profile/call_tree.h"

#include "base/numbers.h"
#include "profile/projection.h"
#include "profile/spelling.h"

enum {
    ROLE_BITS = 2,
};

/* A name and a role in one number, which sorts by name. */
typedef uint32_t node_label;

/* A profile's ids in the tree's terms. */
struct translation {
    uint32_t *function_names; /* by string id; 0 until met */
    uint32_t *command_names;  /* by thread id */
};

struct builder {
    struct call_tree *tree;
    struct tree paths; /* of node labels */
    struct translation *translations;
    uint32_t marker_names[OUTCOME_COUNT];
    uint32_t *name_ranks; /* by spelling */
    struct text spelling;
};

static uint32_t finish_spelling(struct builder *builder)
{
    struct text *spelling = &builder->spelling;
    uint32_t id = intern(&builder->tree->spellings, spelling->items, spelling->count);
    spelling->count = 0;
    return id;
}

static uint32_t add_function_name(struct builder *builder, const char *name)
{
    text_append_string(&builder->spelling, name);
    spell_frame(&builder->spelling, 0);
    return finish_spelling(builder);
}

static void collect_names(struct builder *builder, const struct profile *profile,
                          struct translation *translation)
{
    translation->function_names = allocate(interner_count(&profile->strings), sizeof(uint32_t));
    translation->command_names = allocate(interner_count(&profile->threads), sizeof(uint32_t));
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        for (size_t i = 0; i < location->frame_count; i++) {
            string_id function = location->frames[i].function;
            if (!translation->function_names[function])
                translation->function_names[function] =
                    add_function_name(builder, profile_string(profile, function));
        }
    }
    for (uint32_t id = 0; id < interner_count(&profile->threads); id++) {
        spell_root(&builder->spelling, profile, profile_thread(profile, id));
        translation->command_names[id] = finish_spelling(builder);
    }
}

static void sort_names(struct builder *builder)
{
    struct call_tree *tree = builder->tree;
    builder->name_ranks = interner_ranks(&tree->spellings);
    array_resize(&tree->names, interner_count(&tree->spellings));
    for (uint32_t id = 0; id < tree->names.count; id++)
        tree->names.items[builder->name_ranks[id]] = interned(&tree->spellings, id);
}

static node_label label_of(const struct builder *builder, uint32_t spelling, enum node_role role)
{
    return builder->name_ranks[spelling] << ROLE_BITS | role;
}

static void label_locations(const struct builder *builder, const struct profile *profile,
                            const struct translation *translation, struct projection *projection)
{
    static const uint8_t kind_uses[] = {[CODE_KERNEL] = USED_KERNEL, [CODE_JIT] = USED_JIT};
    size_t count = interner_count(&profile->locations);
    for (uint32_t id = 0; id < count; id++) {
        const struct profile_location *location = profile_location(profile, id);
        enum node_role role = location->flags & LOCATION_BORROWED ? NODE_BORROWED : NODE_FUNCTION;
        const struct profile_module *module = profile_module(profile, location->module);
        uint8_t kind_use = kind_uses[module->kind] ?: module->path ? USED_IN_USER_FILE : 0;
        for (size_t i = location->frame_count; i-- > 0;) {
            uint32_t spelling = translation->function_names[location->frames[i].function];
            array_push(&projection->labels, label_of(builder, spelling, role));
            builder->tree->name_uses[builder->name_ranks[spelling]] |=
                (uint8_t)(kind_use | (i + 1 < location->frame_count ? USED_INLINED : USED_REAL));
        }
        projection->label_starts[id + 1] = (uint32_t)projection->labels.count;
    }
}

static void add_stacks(struct builder *builder, struct tree_source *source,
                       const struct translation *translation)
{
    const struct profile *profile = source->profile;
    struct projection projection = projection_make(profile);
    label_locations(builder, profile, translation, &projection);
    for (uint32_t id = 0; id < interner_count(&profile->threads); id++)
        projection.thread_labels[id] =
            label_of(builder, translation->command_names[id], NODE_COMMAND);
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (outcome_is_truncation(outcome))
            projection.outcome_labels[outcome] =
                label_of(builder, builder->marker_names[outcome], NODE_MARKER);
    source->stack_nodes = project_stacks(profile, &projection, &builder->paths);
    projection_free(&projection);
}

static void lay_out(struct builder *builder)
{
    struct call_tree *tree = builder->tree;
    size_t label_count = tree->names.count << ROLE_BITS;
    uint32_t *ranks = allocate(label_count, sizeof *ranks);
    for (node_label label = 0; label < label_count; label++)
        ranks[label] = label;
    uint32_t *positions = tree_preorder(&builder->paths, ranks, label_count);
    array_resize(&tree->nodes, builder->paths.nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct tree_node *path = &builder->paths.nodes.items[i];
        tree->nodes.items[positions[i]] = (struct call_node){
            .parent = positions[path->parent],
            .end = positions[i] + 1,
            .name = path->label >> ROLE_BITS,
            .role = i == 0 ? NODE_COMMAND : path->label & ((1U << ROLE_BITS) - 1),
        };
    }
    ARRAY_FOREACH(source, &tree->sources)
        for (size_t i = 0; i < source->profile->stacks.count; i++)
            source->stack_nodes[i] = positions[source->stack_nodes[i]];
    free(positions);
    free(ranks);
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
    tree->name_uses = allocate(tree->names.count, 1);

    tree_init(&builder.paths);
    array_resize(&tree->sources, count);
    for (size_t i = 0; i < count; i++) {
        struct translation *translation = &builder.translations[i];
        tree->sources.items[i].profile = profiles[i];
        add_stacks(&builder, &tree->sources.items[i], translation);
        free(translation->function_names);
        free(translation->command_names);
    }
    lay_out(&builder);
    annotate(tree);
    tree_free(&builder.paths);
    array_free(&builder.spelling);
    free(builder.translations);
    free(builder.name_ranks);
}

void call_tree_free(struct call_tree *tree)
{
    ARRAY_FOREACH(source, &tree->sources)
        free(source->stack_nodes);
    free(tree->name_uses);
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
