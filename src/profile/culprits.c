#include "profile/culprits.h"

#include "base/numbers.h"

/* The module of a chain's leaf, if that frame has no name. */
static const struct module *unnamed_module(const struct profile *sums,
                                           const struct site_names *names, uint32_t chain)
{
    const struct named_site *named =
        site_names_get(names, chain_entry_site(chain_leaf(sums, chain)));
    return named->names.count ? NULL : named->site->key.module;
}

/* One link for each module that a chain has unnamed frames in; a chain shares its callers'. */
struct unnamed_link {
    const struct module *module;
    uint32_t next; /* 0 ends the list */
    uint64_t samples;
};

void count_unnamed_samples(struct tally *tally, const struct collector *collector,
                           const struct site_names *names)
{
    const struct profile *sums = &collector->sums;
    ARRAY(struct unnamed_link) links = {0};
    array_resize(&links, 1);
    uint32_t *lists = allocate(sums->chains.nodes.count, sizeof *lists);
    for (uint32_t chain = 1; chain < sums->chains.nodes.count; chain++) {
        const struct module *module = unnamed_module(sums, names, chain);
        uint32_t link = lists[chain] = lists[chain_callers(sums, chain)];
        while (module && link && links.items[link].module != module)
            link = links.items[link].next;
        if (module && !link) {
            array_push(&links, (struct unnamed_link){module, lists[chain], 0});
            lists[chain] = (uint32_t)links.count - 1;
        }
    }
    ARRAY_FOREACH(stack, &sums->stacks)
        links.items[lists[stack->chain]].samples += stack->samples;
    for (struct unnamed_link *link = array_last(&links); link > links.items; link--) {
        links.items[link->next].samples += link->samples;
        tally_module_cost(tally, link->module)->unnamed_samples += link->samples;
    }
    free(lists);
    array_free(&links);
}

static int compare_large_frames(const void *left, const void *right)
{
    const struct large_frame *a = left;
    const struct large_frame *b = right;
    if (a->total_bytes != b->total_bytes)
        return COMPARE(b->total_bytes, a->total_bytes);
    int order = strcmp(a->function, b->function);
    return order ? order : strcmp(a->file, b->file);
}

static void list_large_frames(const struct tally *tally, const struct site_names *names,
                              struct summary *summary)
{
    struct interner functions = {0};
    struct text name = {0};
    ARRAY_FOREACH(use, &tally->frame_use) {
        const char *file = use->site->key.module->path;
        name.count = 0;
        append_site_name(&name, site_names_get(names, use->site->id));
        text_append(&name, "", 1);
        text_append_string(&name, file);
        uint32_t index = intern(&functions, name.items, name.count);
        if (index == summary->large_frames.count)
            array_push(&summary->large_frames,
                       (struct large_frame){.function = summary_keep(summary, name.items),
                                            .file = summary_keep(summary, file)});
        struct large_frame *frame = &summary->large_frames.items[index];
        frame->frame_size = MAX(frame->frame_size, use->largest);
        frame->total_bytes += use->total_bytes;
        frame->frames += use->frames;
    }
    array_sort(&summary->large_frames, compare_large_frames);
    array_free(&name);
    interner_free(&functions);
}

static const char *keep_search_log(struct summary *summary, const struct module *module)
{
    if (module->kind != MODULE_FILE)
        return "";
    char *log = image_search_log(module->image);
    struct text printable = {0};
    for (char *rest = log, *line; (line = strsep(&rest, "\n")) && *line;) {
        text_append_printable_string(&printable, line);
        text_append_string(&printable, "\n");
    }
    const char *kept = arena_copy(&summary->strings, printable.items, printable.count);
    array_free(&printable);
    free(log);
    return kept;
}

static int compare_files(const void *left, const void *right)
{
    const struct troubled_file *a = left;
    const struct troubled_file *b = right;
    uint64_t a_cost = MAX(truncated_count(a->cut), a->unnamed_samples);
    uint64_t b_cost = MAX(truncated_count(b->cut), b->unnamed_samples);
    if (a_cost != b_cost)
        return COMPARE(b_cost, a_cost);
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->build_id, b->build_id);
}

/* Several modules can be one file to the user, as a JIT's loads are. */
static void list_files(const struct tally *tally, struct summary *summary)
{
    struct interner seen = {0};
    ARRAY_FOREACH(cost, &tally->module_costs) {
        const struct module *module = cost->module;
        if (!module || module->kind == MODULE_UNKNOWN || module_in_kernel(module))
            continue;
        struct build_id build_id = module_build_id(module);
        struct build_id_text id = build_id_format(&build_id);
        char *key = format_string("%s %s", id.hex, module->path);
        uint32_t index = intern_string(&seen, key);
        free(key);
        if (index == summary->files.count)
            array_push(
                &summary->files,
                (struct troubled_file){
                    .path = summary_keep(summary, module->path),
                    .build_id = summary_keep(summary, id.hex),
                    .search_log = keep_search_log(summary, module),
                    .is_jit = module_is_jit(module),
                    .state = module->kind == MODULE_FILE ? image_open(module->image) : IMAGE_USABLE,
                });
        struct troubled_file *file = &summary->files.items[index];
        if (cost->cut[OUTCOME_FILE_MISMATCH])
            file->state = IMAGE_MISMATCH;
        file->unnamed_samples += cost->unnamed_samples;
        add_each(file->cut, cost->cut, OUTCOME_COUNT);
    }
    array_sort(&summary->files, compare_files);
    interner_free(&seen);
}

void list_culprits(const struct tally *tally, const struct site_names *names,
                   struct summary *summary)
{
    list_large_frames(tally, names, summary);
    list_files(tally, summary);
}
