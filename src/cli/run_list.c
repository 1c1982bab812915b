#include "cli/run_list.h"

#include "base/numbers.h"
#include "cli/output.h"

const struct loaded_run *run_list_load(struct run_list *list, struct session *session,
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
    struct run *run = array_last(&list->runs);
    run->filtered_samples = MAX(loaded->summary.sample_records, run->samples) - run->samples;
    return loaded;
}

enum exit_status run_list_require(struct run_list *list, struct session *session,
                                  struct common_options *options, const char *path)
{
    enum exit_status status = run_list_load(list, session, options, path)->status;
    if (status == EXIT_UNUSABLE)
        return status;
    struct error error;
    if (!array_last(&list->runs)->weight)
        fail(&error, "%s: it holds no samples to compare; check the filters, or record it again",
             path);
    else if (runs_are_comparable(list->runs.items, array_last(&list->runs), &error))
        return status;
    report(&error);
    return EXIT_UNUSABLE;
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
    array_free(&list->loaded);
    array_free(&list->runs);
}
