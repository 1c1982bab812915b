#include "profile/collector.h"

#include "base/numbers.h"

struct collectors collectors_make(size_t count)
{
    struct collectors collectors = {0};
    array_resize(&collectors, count);
    ARRAY_FOREACH(collector, &collectors)
        profile_init(&collector->sums);
    return collectors;
}

void collectors_free(struct collectors *collectors)
{
    ARRAY_FOREACH(collector, collectors) {
        profile_free(&collector->sums);
        array_free(&collector->threads);
    }
    array_free(collectors);
}

static string_id add_string(struct profile *profile, const char *string)
{
    return string ? profile_add_string(profile, string, strlen(string)) : 0;
}

static uint32_t thread_of(struct collector *collector, const struct unwound_sample *sample)
{
    if (sample->life >= collector->threads.count)
        array_resize(&collector->threads, (size_t)sample->life + 1);
    struct known_thread *known = &collector->threads.items[sample->life];
    if (known->comm != sample->comm) {
        struct profile_thread thread = {add_string(&collector->sums, sample->comm), sample->pid,
                                        sample->tid};
        *known = (struct known_thread){sample->comm, profile_add_thread(&collector->sums, thread)};
    }
    return known->id;
}

void collector_add(struct collector *collector, const struct unwound_sample *sample)
{
    size_t depth = sample->walk.frame_count;
    size_t own_frames = depth - sample->walk.borrowed_frames;
    uint32_t chain = 0;
    for (size_t i = depth; i-- > 0;)
        chain = profile_add_call(&collector->sums, chain,
                                 sample->frames[i].site->id << 1 | (i >= own_frames));
    profile_add_stack(&collector->sums, (struct profile_stack){
                                            .chain = chain,
                                            .thread = thread_of(collector, sample),
                                            .outcome = sample->walk.outcome,
                                            .samples = 1,
                                            .weight = sample->period,
                                        });
}

/* The caches hold an id plus one, and 0 for what is not yet in the profile. */
struct translation {
    const struct site_names *names;
    struct profile *profile;
    enum profile_detail detail;
    struct table by_names; /* locations without addresses, by their array of names */
    uint32_t *locations;   /* by chain entry */
    struct table modules;  /* by module id */
    struct table strings;  /* by the address of a name */
    ARRAY(struct profile_frame) frames;
};

static string_id translate_name(struct translation *translation, const char *name)
{
    struct table_slot *slot = table_find_or_add(&translation->strings, (uintptr_t)name);
    if (!slot->number)
        slot->number = add_string(translation->profile, name) + 1;
    return (string_id)slot->number - 1;
}

static uint32_t translate_module(struct translation *translation, const struct module *module)
{
    struct table_slot *slot = table_find_or_add(&translation->modules, module->id);
    if (!slot->number) {
        struct build_id build_id = module_build_id(module);
        enum code_kind kind = module_is_jit(module) ? CODE_JIT : CODE_USER;
        struct profile_module added = {
            .path = add_string(translation->profile, module->path),
            .build_id = add_string(translation->profile, build_id_format(&build_id).hex),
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
        .address = translation->detail == DETAIL_ADDRESSES ? site_name_offset(named->site) : 0,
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
    if (named->names.count == 0) {
        struct text name = {0};
        append_site_name(&name, named);
        array_push(&translation->frames,
                   (struct profile_frame){.function = profile_add_string(translation->profile,
                                                                         name.items, name.count)});
        array_free(&name);
        location.flags |= LOCATION_UNNAMED;
    }
    location.frame_count = (uint16_t)MIN(translation->frames.count, UINT16_MAX);
    return profile_add_location(translation->profile, &location, translation->frames.items);
}

/* The symbolizer gives all addresses with the same names in a file one array of them. */
static uint32_t translate_entry(struct translation *translation, uint32_t entry)
{
    const struct named_site *named = site_names_get(translation->names, chain_entry_site(entry));
    const struct module *module = named->site->key.module;
    if (translation->detail == DETAIL_ADDRESSES || chain_entry_is_borrowed(entry) ||
        module->kind != MODULE_FILE)
        return add_location(translation, entry);
    const void *key = named->names.count ? (const void *)named->names.frames : module;
    struct table_slot *slot = table_find_or_add(&translation->by_names, (uintptr_t)key);
    if (!slot->number)
        slot->number = add_location(translation, entry) + 1;
    return (uint32_t)slot->number - 1;
}

static void add_sums(struct translation *translation, const struct profile *sums)
{
    struct profile *profile = translation->profile;
    uint32_t *chains = allocate(sums->chains.nodes.count, sizeof *chains);
    for (uint32_t chain = 1; chain < sums->chains.nodes.count; chain++) {
        uint32_t callers = chains[chain_callers(sums, chain)];
        if (translation->detail == DETAIL_LAST_FRAME &&
            (callers || chain_entry_is_borrowed(chain_leaf(sums, chain)))) {
            chains[chain] = callers;
            continue;
        }
        uint32_t *location = &translation->locations[chain_leaf(sums, chain)];
        if (!*location)
            *location = translate_entry(translation, chain_leaf(sums, chain)) + 1;
        chains[chain] = profile_add_call(profile, callers, *location - 1);
    }
    uint32_t *threads = allocate(interner_count(&sums->threads), sizeof *threads);
    for (uint32_t id = 0; id < interner_count(&sums->threads); id++) {
        struct profile_thread thread = *profile_thread(sums, id);
        thread.comm = add_string(profile, profile_string(sums, thread.comm));
        threads[id] = profile_add_thread(profile, thread);
    }
    ARRAY_FOREACH(sum, &sums->stacks) {
        struct profile_stack stack = *sum;
        stack.chain = chains[stack.chain];
        stack.thread = threads[stack.thread];
        profile_add_stack(profile, stack);
    }
    free(threads);
    free(chains);
}

void collectors_add_to_profile(const struct collectors *collectors, const struct site_names *names,
                               enum profile_detail detail, struct profile *profile)
{
    struct translation translation = {
        .names = names,
        .profile = profile,
        .detail = detail,
        .locations = allocate(2 * names->by_id.count, sizeof(uint32_t)),
    };
    ARRAY_FOREACH(collector, collectors)
        add_sums(&translation, &collector->sums);
    array_free(&translation.frames);
    table_free(&translation.by_names);
    table_free(&translation.strings);
    table_free(&translation.modules);
    free(translation.locations);
}
