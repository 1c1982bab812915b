#include "cli/run_list.h"

#include "cli/output.h"

enum exit_status run_list_load(struct run_list *list, struct session *session,
                               struct common_options *options, const char *path)
{
    struct loaded_run *loaded = allocate(1, sizeof *loaded);
    profile_init(&loaded->profile);
    enum read_status status =
        read_input(session, options, path, &loaded->profile, &loaded->summary, &loaded->error);
    loaded->status = finish_input(options, status, &loaded->error);
    const char *name = summary_keep(&loaded->summary, path);
    array_push(&list->loaded, loaded);
    array_push(&list->runs, run_describe(name, &loaded->profile, options->counts_samples));
    return loaded->status;
}

static bool last_can_be_compared(const struct run_list *list, struct error *error)
{
    const struct measured_run *last = array_last(&list->runs);
    if (!last->weight)
        return fail(error,
                    "%s: it holds no samples to compare; check the filters, or record it again",
                    last->path);
    return run_is_comparable(list->runs.items, list->runs.count - 1, error);
}

enum exit_status run_list_require(struct run_list *list, struct session *session,
                                  struct common_options *options, const char *path)
{
    enum exit_status status = run_list_load(list, session, options, path);
    struct loaded_run *loaded = *array_last(&list->loaded);
    if (status != EXIT_UNUSABLE && !last_can_be_compared(list, &loaded->error)) {
        report(&loaded->error);
        loaded->status = EXIT_UNUSABLE;
    }
    return loaded->status;
}

enum exit_status run_list_add_to_draft(struct run_list *list, struct session *session,
                                       struct common_options *options, const char *path)
{
    enum exit_status status = run_list_require(list, session, options, path);
    struct profile *profile = &(*array_last(&list->loaded))->profile;
    tree_draft_add(&list->draft, profile);
    run_drop_calls(array_last(&list->runs), profile);
    return status;
}

const struct summary *run_list_last_summary(const struct run_list *list)
{
    return &(*array_last(&list->loaded))->summary;
}

void run_list_drop_last(struct run_list *list)
{
    struct loaded_run *loaded = list->loaded.items[--list->loaded.count];
    list->runs.count--;
    profile_free(&loaded->profile);
    summary_free(&loaded->summary);
    free(loaded);
}

void run_list_free(struct run_list *list)
{
    while (list->loaded.count)
        run_list_drop_last(list);
    tree_draft_free(&list->draft);
    array_free(&list->loaded);
    array_free(&list->runs);
}
