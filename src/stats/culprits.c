#include "stats/culprits.h"

#include "base/file_contents.h"
#include "base/numbers.h"
#include "elf/elf_file.h"

#include <errno.h>

/* A chain has a list of the modules of its frames, which goes on in its callers' list. */
struct module_link {
    const struct module *module;
    uint32_t next;   /* 0 ends the list */
    bool is_unnamed; /* a module whose named frames came first is listed again */
    bool is_again;
    uint64_t samples;
};

struct module_links {
    struct module_link *items;
    size_t count, capacity;
};

void count_if_ambiguous(struct tally *tally, const struct unwound_sample *sample,
                        const struct site_names *names)
{
    for (size_t i = 0; sample->selected && i < sample->walk.frame_count; i++) {
        const struct site *site = sample->frames[i].site;
        if (site_names_get(names, site->id)->names.is_ambiguous) {
            tally_module_cost(tally, site->key.module)->ambiguous_samples++;
            return;
        }
    }
}

/* The module of the innermost ambiguous frame, given that among the entry's callers. */
static const struct module *ambiguous_module(const struct site_names *names, uint32_t entry,
                                             const struct module *of_callers)
{
    const struct named_site *named =
        entry == NO_ENTRY ? NULL : site_names_get(names, chain_entry_site(entry));
    return named && named->names.is_ambiguous ? named->module : of_callers;
}

static void count_ambiguous_stacks(struct tally *tally, const struct collector *collector,
                                   const struct site_names *names)
{
    const struct profile *sums = &collector->sums;
    const struct module **modules = allocate(sums->chains.nodes.count, sizeof *modules);
    for (uint32_t chain = 1; chain < sums->chains.nodes.count; chain++)
        modules[chain] =
            ambiguous_module(names, chain_leaf(sums, chain), modules[chain_callers(sums, chain)]);
    ARRAY_FOREACH(stack, &collector->stacks) {
        const struct module *module = ambiguous_module(names, stack->leaf, modules[stack->callers]);
        if (module)
            tally_module_cost(tally, module)->ambiguous_samples += stack->samples;
    }
    free(modules);
}

/* Returns the list for the entry, given that of its callers. */
static uint32_t extend_list(struct module_links *links, uint32_t list,
                            const struct site_names *names, uint32_t entry)
{
    if (entry == NO_ENTRY)
        return list;
    const struct named_site *named = site_names_get(names, chain_entry_site(entry));
    bool is_unnamed = named->names.count == 0;
    uint32_t link = list;
    /* Paths are interned, and a JIT's many loads share one. */
    while (link && links->items[link].module->path != named->module->path)
        link = links->items[link].next;
    if (link && (!is_unnamed || links->items[link].is_unnamed))
        return list;
    array_push(links, (struct module_link){named->module, list, is_unnamed, link != 0, 0});
    return (uint32_t)links->count - 1;
}

void count_samples_by_module(struct tally *tally, const struct collector *collector,
                             const struct site_names *names)
{
    const struct profile *sums = &collector->sums;
    if (names->has_ambiguous)
        count_ambiguous_stacks(tally, collector, names);
    struct module_links links = {0};
    array_resize(&links, 1);
    uint32_t *lists = allocate(sums->chains.nodes.count, sizeof *lists);
    for (uint32_t chain = 1; chain < sums->chains.nodes.count; chain++)
        lists[chain] =
            extend_list(&links, lists[chain_callers(sums, chain)], names, chain_leaf(sums, chain));
    ARRAY_FOREACH(stack, &collector->stacks) {
        uint32_t list = extend_list(&links, lists[stack->callers], names, stack->leaf);
        links.items[list].samples += stack->samples;
    }
    for (struct module_link *link = array_last(&links); link > links.items; link--) {
        links.items[link->next].samples += link->samples;
        struct module_cost *cost = tally_module_cost(tally, link->module);
        cost->samples += link->is_again ? 0 : link->samples;
        cost->unnamed_samples += link->is_unnamed ? link->samples : 0;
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
        struct named_site named = site_names_of(names, use->site);
        append_site_name(&name, &named);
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
    if (troubled_file_cost(a) != troubled_file_cost(b))
        return COMPARE(troubled_file_cost(b), troubled_file_cost(a));
    int order = strcmp(a->path, b->path);
    return order ? order : strcmp(a->build_id, b->build_id);
}

/* The recorded path is the first place that is tried. */
static bool first_try_met(const char *search_log, const char *problem)
{
    char *first = format_string("%.*s", (int)strcspn(search_log, "\n"), search_log);
    bool met = ends_with(first, problem);
    free(first);
    return met;
}

/* JIT code is called after its process, as in /tmp/perf-12.map. */
static const struct runtime_facts *runtime_behind(struct machine *machine,
                                                  const struct module_cost *cost)
{
    const struct module *module = cost->module;
    const char *dash = module_is_jit(module) ? strrchr(module->path, '-') : NULL;
    int32_t pid = dash ? (int32_t)strtol(dash + 1, NULL, 10) : cost->pid;
    struct sample_record main_thread = {.pid = pid, .tid = pid};
    return runtime_facts(machine_task(machine, &main_thread, 0).runtimes);
}

static struct troubled_file describe_file(struct summary *summary, const struct module_cost *cost,
                                          struct machine *machine, const char *build_id)
{
    const struct module *module = cost->module;
    struct troubled_file file = {
        .path = summary_keep(summary, module->path),
        .build_id = summary_keep(summary, build_id),
        .search_log = keep_search_log(summary, module),
        .is_jit = module_is_jit(module),
        .state = module->kind == MODULE_FILE ? image_open(module->image) : IMAGE_USABLE,
    };
    file.is_forbidden =
        file.state == IMAGE_MISSING && first_try_met(file.search_log, file_problem(EACCES));
    file.is_not_elf =
        file.state == IMAGE_BROKEN && !build_id[0] && first_try_met(file.search_log, NOT_ELF);
    file.is_portable_executable = file.state != IMAGE_USABLE && !build_id[0] &&
                                  (ends_with(file.path, ".dll") || ends_with(file.path, ".exe"));
    if (file.is_jit || file.is_portable_executable)
        file.runtime = runtime_behind(machine, cost);
    return file;
}

static bool is_troubled(const struct module_cost *cost)
{
    return cost->unnamed_samples || truncated_count(cost->cut);
}

/* Several modules can be one file to the user, as a JIT's loads are. */
static void list_files(const struct tally *tally, struct machine *machine, struct summary *summary)
{
    struct interner seen = {0};
    ARRAY_FOREACH(cost, &tally->module_costs) {
        const struct module *module = cost->module;
        if (!module || module->kind == MODULE_UNKNOWN || module_in_kernel(module) ||
            !(is_troubled(cost) || module_is_jit(module)))
            continue;
        struct build_id build_id = module_build_id(module);
        struct build_id_text id = build_id_format(&build_id);
        char *key = format_string("%s %s", id.hex, module->path);
        uint32_t index = intern_string(&seen, key);
        free(key);
        if (index == summary->files.count)
            array_push(&summary->files, describe_file(summary, cost, machine, id.hex));
        struct troubled_file *file = &summary->files.items[index];
        if (cost->cut[OUTCOME_FILE_MISMATCH])
            file->state = IMAGE_MISMATCH;
        file->samples += cost->samples;
        file->unnamed_samples += cost->unnamed_samples;
        file->ambiguous_samples += cost->ambiguous_samples;
        add_each(file->cut, cost->cut, OUTCOME_COUNT);
    }
    array_sort(&summary->files, compare_files);
    interner_free(&seen);
}

/* With its switch on, most samples in such a runtime pass through JIT code. */
static void find_silent_interpreter(const struct tally *tally, struct summary *summary)
{
    ARRAY_FOREACH(cost, &tally->module_costs) {
        if (cost->samples <= summary->interpreted_samples || cost->module->kind != MODULE_FILE)
            continue;
        const struct runtime_facts *runtime = runtime_facts(runtime_of_file(cost->module->path));
        if (runtime && runtime->only_interprets) {
            summary->silent_interpreter = runtime;
            summary->interpreted_samples = cost->samples;
        }
    }
    uint64_t in_jit_code = 0;
    ARRAY_FOREACH(file, &summary->files)
        in_jit_code +=
            file->is_jit && file->runtime == summary->silent_interpreter ? file->samples : 0;
    if (2 * in_jit_code >= summary->interpreted_samples)
        summary->silent_interpreter = NULL;
}

void list_culprits(const struct tally *tally, const struct site_names *names,
                   struct machine *machine, struct summary *summary)
{
    list_large_frames(tally, names, summary);
    list_files(tally, machine, summary);
    find_silent_interpreter(tally, summary);
    const char *jit_problem = machine_jit_problem(machine);
    summary->jit_problem = jit_problem ? summary_keep(summary, jit_problem) : NULL;
    /* JIT code that cost nothing was listed only for that, and comes last. */
    while (summary->files.count && troubled_file_cost(array_last(&summary->files)) == 0)
        summary->files.count--;
}
