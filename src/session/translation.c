#include "session/translation.h"

#include "base/numbers.h"
#include "base/parallel.h"

#include <inttypes.h>

/* The caches hold an id plus one, and 0 for what is not yet in the profile. */
struct translation {
    const struct site_names *names;
    struct profile *profile;
    enum profile_detail detail;
    bool groups_unnamed;
    struct site_cache *sites;
    struct table by_names;   /* locations without addresses, by their array of names */
    uint32_t *locations;     /* by chain entry */
    ARRAY(uint32_t) located; /* the entries that have one */
    struct table modules;    /* by module id */
    struct table strings;    /* by the address of a name, or of a module that lacks one */
    ARRAY(struct profile_frame) frames;
    struct collectors *collectors;
    uint32_t **threads; /* by collector, the profile's threads by its own */
};

static string_id translate_name(struct translation *translation, const char *name)
{
    struct table_slot *slot = table_find_or_add(&translation->strings, (uintptr_t)name);
    if (!slot->number)
        slot->number = profile_add_c_string(translation->profile, name) + 1;
    return (string_id)slot->number - 1;
}

static string_id placeholder_of(struct translation *translation, const struct named_site *unnamed)
{
    struct table_slot *slot =
        table_find_or_add(&translation->strings, (uintptr_t)unnamed->site->key.module);
    if (!slot->number) {
        struct text name = {0};
        append_site_name(&name, unnamed);
        slot->number = profile_add_string(translation->profile, name.items, name.count) + 1;
        array_free(&name);
    }
    return (string_id)slot->number - 1;
}

/* Names the frame after the start of its function, if the unwind tables give that. */
static void group_by_function(struct translation *translation, const struct site *site,
                              struct profile_location *location)
{
    uint64_t start =
        site->key.module->kind == MODULE_FILE ? site_function_start(translation->sites, site) : 0;
    if (!start)
        return;
    string_id *function = &translation->frames.items->function;
    const char *placeholder = profile_string(translation->profile, *function);
    char *name = format_string("%.*s+0x%" PRIx64 "]", (int)length_without_suffix(placeholder, "]"),
                               placeholder, start);
    *function = profile_add_c_string(translation->profile, name);
    location->flags |= LOCATION_GROUPED;
    free(name);
}

static uint32_t translate_module(struct translation *translation, const struct module *module)
{
    struct table_slot *slot = table_find_or_add(&translation->modules, module->id);
    if (!slot->number) {
        struct build_id build_id = module_build_id(module);
        enum code_kind kind = module_is_jit(module) ? CODE_JIT : CODE_USER;
        struct profile_module added = {
            .path = profile_add_c_string(translation->profile, module->path),
            .build_id = profile_add_c_string(translation->profile, build_id_format(&build_id).hex),
            .kind = module_in_kernel(module) ? CODE_KERNEL : kind,
        };
        slot->number = profile_add_module(translation->profile, added) + 1;
    }
    return (uint32_t)slot->number - 1;
}

static uint32_t add_location(struct translation *translation, uint32_t entry)
{
    const struct named_site *named = site_names_get(translation->names, chain_entry_site(entry));
    struct profile_location location = {
        .address = translation->detail == DETAIL_ADDRESSES
                       ? site_shown_offset(named->site, site_name_offset(named->site))
                       : 0,
        .module = translate_module(translation, named->site->key.module),
        .flags = chain_entry_is_borrowed(entry) ? LOCATION_BORROWED : 0,
    };
    translation->frames.count = 0;
    for (uint32_t i = 0; i < named->names.count; i++) {
        const struct source_frame *frame = &named->names.frames[i];
        array_push(&translation->frames,
                   (struct profile_frame){translate_name(translation, frame->function),
                                          translate_name(translation, frame->file), frame->line});
    }
    if (named->names.count == 0)
        array_push(&translation->frames,
                   (struct profile_frame){.function = placeholder_of(translation, named)});
    if (named->names.count == 0 && translation->groups_unnamed)
        group_by_function(translation, named->site, &location);
    if (named->names.count == 0 || named->names.is_ambiguous)
        location.flags |= LOCATION_UNNAMED;
    location.frame_count = (uint16_t)MIN(translation->frames.count, UINT16_MAX);
    return profile_add_location(translation->profile, &location, translation->frames.items);
}

/* The symbolizer gives all addresses with the same names in a file one array of them. */
static uint32_t translate_entry(struct translation *translation, uint32_t entry)
{
    const struct named_site *named = site_names_get(translation->names, chain_entry_site(entry));
    const struct module *module = named->module;
    if (translation->detail == DETAIL_ADDRESSES || chain_entry_is_borrowed(entry) ||
        module->kind != MODULE_FILE || (!named->names.count && translation->groups_unnamed))
        return add_location(translation, entry);
    const void *key = named->names.count ? (const void *)named->names.frames : module;
    struct table_slot *slot = table_find_or_add(&translation->by_names, (uintptr_t)key);
    if (!slot->number)
        slot->number = add_location(translation, entry) + 1;
    return (uint32_t)slot->number - 1;
}

static inline uint32_t location_of(struct translation *translation, uint32_t entry)
{
    uint32_t *location = &translation->locations[entry];
    if (!*location) {
        *location = translate_entry(translation, entry) + 1;
        array_push(&translation->located, entry);
    }
    return *location - 1;
}

static uint32_t *translate_threads(struct profile *profile, const struct profile *sums)
{
    uint32_t *threads = allocate(interner_count(&sums->threads), sizeof *threads);
    for (uint32_t id = 0; id < interner_count(&sums->threads); id++) {
        struct profile_thread thread = *profile_thread(sums, id);
        thread.comm = profile_add_c_string(profile, profile_string(sums, thread.comm));
        threads[id] = profile_add_thread(profile, thread);
    }
    return threads;
}

static struct profile_stack translate_stack(const struct summed_stack *stack, uint32_t chain,
                                            const uint32_t *threads)
{
    return (struct profile_stack){chain, threads[stack->thread], stack->outcome, stack->samples,
                                  stack->weight};
}

/* The profile's chain in which `callers`, one of its own, call the entry. */
static uint32_t translate_call(struct translation *translation, uint32_t callers, uint32_t entry)
{
    if (entry == NO_ENTRY ||
        (translation->detail == DETAIL_LAST_FRAME && (callers || chain_entry_is_borrowed(entry))))
        return callers;
    return profile_add_call(translation->profile, callers, location_of(translation, entry));
}

static void merge_collector(struct translation *translation, size_t index)
{
    struct collector *collector = &translation->collectors->items[index];
    const uint32_t *threads = translation->threads[index];
    struct profile *sums = &collector->sums;
    uint32_t *chains = allocate(sums->chains.nodes.count, sizeof *chains);
    for (uint32_t chain = 1; chain < sums->chains.nodes.count; chain++)
        chains[chain] = translate_call(translation, chains[chain_callers(sums, chain)],
                                       chain_leaf(sums, chain));
    tree_free(&sums->chains);
    ARRAY_FOREACH(stack, &collector->stacks) {
        uint32_t chain = translate_call(translation, chains[stack->callers], stack->leaf);
        profile_add_stack(translation->profile, translate_stack(stack, chain, threads));
    }
    free(chains);
    collector_free(collector);
}

/* Takes over the collector's tree, and only changes its labels. All must have their locations. */
static void make_part(void *context, size_t index)
{
    const struct translation *translation = context;
    const uint32_t *locations = translation->locations;
    struct collector *collector = &translation->collectors->items[index];
    struct profile part = {.chains = collector->sums.chains};
    collector->sums.chains = (struct tree){0};
    for (size_t chain = 1; chain < part.chains.nodes.count; chain++) {
        uint32_t *label = &part.chains.nodes.items[chain].label;
        *label = locations[*label] - 1;
    }
    array_reserve(&part.chains.nodes, collector->stacks.count);
    array_reserve(&part.stacks, collector->stacks.count);
    ARRAY_FOREACH(stack, &collector->stacks) {
        uint32_t chain = stack->leaf == NO_ENTRY ? 0 : (uint32_t)part.chains.nodes.count;
        if (chain)
            array_push(&part.chains.nodes,
                       (struct tree_node){locations[stack->leaf] - 1, .parent = stack->callers});
        array_push(&part.stacks, translate_stack(stack, chain, translation->threads[index]));
    }
    translation->profile->parts.items[index] = part;
    collector_free(collector);
}

static void make_parts(struct translation *translation, unsigned threads)
{
    bool has_borrowed_frames = false;
    ARRAY_FOREACH(collector, translation->collectors)
        has_borrowed_frames |= collector->has_borrowed_frames;
    for (uint32_t entry = 0; entry < 2 * translation->names->by_id.count; entry++)
        if (has_borrowed_frames || !chain_entry_is_borrowed(entry))
            location_of(translation, entry);
    array_resize(&translation->profile->parts, translation->collectors->count);
    parallel_for(threads, translation->collectors->count, make_part, translation);
}

void translate_collectors(struct collectors *collectors, const struct site_names *names,
                          struct site_cache *sites, const struct session_options *options,
                          struct entry_numbers *scratch, struct profile *profile)
{
    array_resize(scratch, 2 * names->by_id.count);
    struct translation translation = {
        .names = names,
        .profile = profile,
        .detail = options->detail,
        .groups_unnamed = options->groups_unnamed,
        .sites = sites,
        .locations = scratch->items,
        .collectors = collectors,
        .threads = allocate(collectors->count, sizeof(uint32_t *)),
    };
    for (size_t i = 0; i < collectors->count; i++)
        translation.threads[i] = translate_threads(profile, &collectors->items[i].sums);
    if (options->leaves_parts && collectors_are_large(collectors))
        make_parts(&translation, options->threads);
    else
        for (size_t i = 0; i < collectors->count; i++)
            merge_collector(&translation, i);
    for (size_t i = 0; i < collectors->count; i++)
        free(translation.threads[i]);
    free(translation.threads);
    array_free(&translation.frames);
    table_free(&translation.by_names);
    table_free(&translation.strings);
    table_free(&translation.modules);
    ARRAY_FOREACH(entry, &translation.located)
        scratch->items[*entry] = 0;
    array_free(&translation.located);
}
