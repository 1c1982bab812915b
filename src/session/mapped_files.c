#include "session/mapped_files.h"

#include "base/text.h"
#include "process/mappings.h"
#include "session/census.h"
#include "session/lineage.h"

/* One mapping in a list of a process's mappings, latest first. A child shares its parent's. */
struct mapped_file {
    const char *path;
    struct mapped_file *earlier;
    bool is_listed; /* and so are all the earlier ones */
};

struct program_run {
    struct mapped_file *latest;
    bool was_sampled;
};

struct listing {
    struct table runs; /* by pid */
    struct interner mapped_paths;
    struct arena arena;
    struct interner *paths;
};

static struct program_run *run_of(struct listing *listing, int32_t pid)
{
    struct table_slot *slot = table_find_or_add(&listing->runs, (uint32_t)pid);
    if (!slot->pointer)
        slot->pointer = arena_allocate(&listing->arena, sizeof(struct program_run));
    return slot->pointer;
}

static void list_run(struct listing *listing, struct program_run *run)
{
    run->was_sampled = true;
    for (struct mapped_file *file = run->latest; file && !file->is_listed; file = file->earlier) {
        file->is_listed = true;
        intern_string(listing->paths, file->path);
    }
}

static void add_mapping(struct listing *listing, const struct mapping_record *mapping)
{
    if (mapping->kernel || !mapping->executable || !mapping_is_of_file(mapping))
        return;
    struct program_run *run = run_of(listing, mapping->pid);
    struct mapped_file file = {
        .path = interner_keep(&listing->mapped_paths, mapping->path,
                              length_without_suffix(mapping->path, DELETED_SUFFIX)),
        .earlier = run->latest,
    };
    run->latest = arena_copy(&listing->arena, &file, sizeof file);
    if (run->was_sampled)
        list_run(listing, run);
}

static void follow_processes(struct listing *listing, const struct record *record)
{
    const struct task_record *task = &record->task;
    if (record->kind == RECORD_MAPPING) {
        add_mapping(listing, &record->mapping);
    } else if (record->kind == RECORD_COMM && record->comm.exec) {
        *run_of(listing, record->comm.pid) = (struct program_run){0};
    } else if (record->kind == RECORD_FORK && task->pid != task->parent_pid && !task->synthesized) {
        struct program_run child = {.latest = run_of(listing, task->parent_pid)->latest};
        *run_of(listing, task->pid) = child;
    }
}

void list_mapped_files(struct recording *recording, const char *path,
                       const struct session_options *options, struct interner *paths)
{
    const struct filter *filter = &options->filter;
    struct lineage lineage = {0};
    struct census dropped = {0};
    bool has_kept_sample = false;
    struct listing listing = {.paths = paths};
    struct module_store *modules = module_store_create(&options->search);
    struct machine *machine = machine_create(recording, modules); /* knows the threads' names */
    for (struct record record; recording_next(recording, &record);) {
        const struct sample_record *sample = &record.sample;
        if (record.kind != RECORD_SAMPLE) {
            follow_processes(&listing, &record);
            lineage_follow(&lineage, filter, &record);
            if (record.kind != RECORD_MAPPING)
                machine_apply(machine, &record);
        } else if (filter_keeps_cpu(filter, sample->cpu) &&
                   filter_keeps_thread(filter, lineage_head(&lineage, filter, sample->pid),
                                       sample->tid, machine_task(machine, sample, 0).comm)) {
            list_run(&listing, run_of(&listing, sample->pid));
            has_kept_sample = true;
        } else if (!has_kept_sample) {
            census_add(&dropped, sample->pid, sample->tid, sample->cpu,
                       machine_task(machine, sample, 0).comm, 0);
        }
        recording_release_all(recording);
    }
    struct error warning;
    if (options->warn && !has_kept_sample && census_describe(&dropped, filter, path, &warning))
        options->warn(options->progress_context, &warning);
    census_free(&dropped);
    lineage_free(&lineage);
    machine_destroy(machine);
    module_store_destroy(modules);
    table_free(&listing.runs);
    interner_free(&listing.mapped_paths);
    arena_free(&listing.arena);
}
