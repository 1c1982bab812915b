#include "profile/call_tree.h"

#include "base/numbers.h"
#include "profile/projection.h"
#include "profile/spelling.h"

enum {
    ROLE_BITS = 2,
    ROLE_MASK = (1 << ROLE_BITS) - 1,
};

static uint32_t label_of(uint32_t name, enum node_role role)
{
    return name << ROLE_BITS | role;
}

/* Empties the spelling. */
static uint32_t add_name(struct tree_draft *draft, struct text *spelling)
{
    uint32_t name = intern(&draft->spellings, spelling->items, spelling->count);
    array_resize(&draft->name_uses, interner_count(&draft->spellings));
    spelling->count = 0;
    return name;
}

static void label_roots(struct tree_draft *draft, const struct profile *profile,
                        struct projection *projection)
{
    struct text spelling = {0};
    add_name(draft, &spelling); /* the root's */
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        text_append_string(&spelling, outcome_name(outcome));
        uint32_t label = label_of(add_name(draft, &spelling), NODE_MARKER);
        if (outcome_is_truncation(outcome))
            projection->outcome_labels[outcome] = label;
    }
    for (uint32_t id = 0; id < interner_count(&profile->threads); id++) {
        spell_root(&spelling, profile, profile_thread(profile, id));
        projection->thread_labels[id] = label_of(add_name(draft, &spelling), NODE_COMMAND);
    }
    array_free(&spelling);
}

static void label_locations(struct tree_draft *draft, const struct profile *profile,
                            struct projection *projection)
{
    static const uint8_t kind_uses[] = {[CODE_KERNEL] = USED_KERNEL, [CODE_JIT] = USED_JIT};
    uint32_t *names = allocate(interner_count(&profile->strings), sizeof *names); /* 0 until met */
    struct text spelling = {0};
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++) {
        const struct profile_location *location = profile_location(profile, id);
        enum node_role role = location->flags & LOCATION_BORROWED ? NODE_BORROWED : NODE_FUNCTION;
        const struct profile_module *module = profile_module(profile, location->module);
        uint8_t kind_use = kind_uses[module->kind] ?: module->path ? USED_IN_USER_FILE : 0;
        for (size_t i = location->frame_count; i-- > 0;) {
            string_id function = location->frames[i].function;
            if (!names[function]) {
                text_append_string(&spelling, profile_string(profile, function));
                spell_frame(&spelling, 0);
                names[function] = add_name(draft, &spelling);
            }
            array_push(&projection->labels, label_of(names[function], role));
            draft->name_uses.items[names[function]] |=
                (uint8_t)(kind_use | (i + 1 < location->frame_count ? USED_INLINED : USED_REAL));
        }
        projection->label_starts[id + 1] = (uint32_t)projection->labels.count;
    }
    array_free(&spelling);
    free(names);
}

void tree_draft_add(struct tree_draft *draft, const struct profile *profile)
{
    if (!draft->sources.count)
        tree_init(&draft->paths);
    struct projection projection = projection_make(profile);
    label_roots(draft, profile, &projection);
    label_locations(draft, profile, &projection);
    array_push(&draft->sources,
               (struct tree_source){project_stacks(profile, &projection, &draft->paths),
                                    profile->stacks.items, profile->stacks.count});
    projection_free(&projection);
}

struct tree_draft tree_draft_copy(const struct tree_draft *draft)
{
    struct tree_draft copy = {0};
    ARRAY_FOREACH(spelling, &draft->spellings.entries)
        intern(&copy.spellings, spelling->data, spelling->size);
    ARRAY_FOREACH(uses, &draft->name_uses)
        array_push(&copy.name_uses, *uses);
    if (draft->sources.count)
        tree_init(&copy.paths);
    const struct tree_node *paths = draft->paths.nodes.items;
    for (size_t i = 1; i < draft->paths.nodes.count; i++)
        tree_add_child(&copy.paths, paths[i].parent, paths[i].label);
    ARRAY_FOREACH(source, &draft->sources) {
        uint32_t *nodes = allocate(source->stack_count, sizeof *nodes);
        memcpy(nodes, source->stack_nodes, source->stack_count * sizeof *nodes);
        array_push(&copy.sources, (struct tree_source){nodes, source->stacks, source->stack_count});
    }
    return copy;
}

void tree_draft_free(struct tree_draft *draft)
{
    ARRAY_FOREACH(source, &draft->sources)
        free(source->stack_nodes);
    array_free(&draft->sources);
    tree_free(&draft->paths);
    array_free(&draft->name_uses);
    interner_free(&draft->spellings);
}

/* `names` is by spelling, here and below. */
static void list_names(struct call_tree *tree, struct tree_draft *draft, const uint32_t *names)
{
    array_resize(&tree->names, interner_count(&draft->spellings));
    tree->name_uses = allocate(tree->names.count, sizeof *tree->name_uses);
    for (uint32_t id = 0; id < tree->names.count; id++) {
        tree->names.items[names[id]] = interned(&draft->spellings, id);
        tree->name_uses[names[id]] = draft->name_uses.items[id];
    }
    tree->spellings = draft->spellings.copies;
    draft->spellings.copies = (struct arena){0};
}

static void lay_out(struct call_tree *tree, struct tree_draft *draft, const uint32_t *names)
{
    size_t label_count = tree->names.count << ROLE_BITS;
    uint32_t *ranks = allocate(label_count, sizeof *ranks);
    for (uint32_t label = 0; label < label_count; label++)
        ranks[label] = label_of(names[label >> ROLE_BITS], label & ROLE_MASK);
    uint32_t *positions = tree_preorder(&draft->paths, ranks, label_count);
    array_resize(&tree->nodes, draft->paths.nodes.count);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct tree_node *path = &draft->paths.nodes.items[i];
        tree->nodes.items[positions[i]] = (struct call_node){
            .parent = positions[path->parent],
            .end = positions[i] + 1,
            .name = names[path->label >> ROLE_BITS],
            .role = i == 0 ? NODE_COMMAND : path->label & ROLE_MASK,
        };
    }
    ARRAY_FOREACH(source, &draft->sources) {
        for (size_t i = 0; i < source->stack_count; i++)
            source->stack_nodes[i] = positions[source->stack_nodes[i]];
        array_push(&tree->sources, *source);
    }
    draft->sources.count = 0;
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

void call_tree_finish(struct call_tree *tree, struct tree_draft *draft)
{
    *tree = (struct call_tree){0};
    uint32_t *names = interner_ranks(&draft->spellings);
    list_names(tree, draft, names);
    lay_out(tree, draft, names);
    free(names);
    tree_draft_free(draft);
    annotate(tree);
}

void call_tree_build(struct call_tree *tree, const struct profile *profile)
{
    struct tree_draft draft = {0};
    tree_draft_add(&draft, profile);
    call_tree_finish(tree, &draft);
}

void call_tree_free(struct call_tree *tree)
{
    ARRAY_FOREACH(source, &tree->sources)
        free(source->stack_nodes);
    free(tree->name_uses);
    array_free(&tree->sources);
    array_free(&tree->nodes);
    array_free(&tree->names);
    arena_free(&tree->spellings);
}

uint64_t *call_tree_weigh(const struct call_tree *tree, size_t source, bool by_samples)
{
    uint64_t *self = allocate(tree->nodes.count, sizeof *self);
    const struct tree_source *from = &tree->sources.items[source];
    for (size_t i = 0; i < from->stack_count; i++) {
        uint64_t *sum = &self[from->stack_nodes[i]];
        *sum = add_saturating(*sum, stack_weight(&from->stacks[i], by_samples));
    }
    return self;
}
