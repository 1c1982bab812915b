#include "cli/input.h"

#include "cli/output.h"
#include "formats/saved.h"
#include "session/census.h"

#include <unistd.h>

enum exit_status finish_input(struct common_options *options, enum read_status status,
                              const struct error *error)
{
    progress_clear(&options->progress);
    if (status == READ_WHOLE)
        return EXIT_DONE;
    report(error);
    return status == READ_DAMAGED ? EXIT_DAMAGED : EXIT_UNUSABLE;
}

static bool is_saved_profile(const char *path)
{
    int saved = saved_profile_open(path);
    if (saved >= 0)
        close(saved);
    return saved >= 0;
}

bool refuses_saved_profile(const char *path)
{
    if (!is_saved_profile(path))
        return false;
    struct error error;
    fail(&error,
         "%s: not a perf recording; this needs the file that perf record wrote, since saved "
         "profiles hold only sums",
         path);
    report(&error);
    return true;
}

/* There is no warning if any input is a recording, since the options then apply to that one. */
static void warn_of_recording_options(const struct common_options *options)
{
    struct text given = list_given_options(options, OPTIONS_OF_UNWINDING);
    bool are_idle = given.count;
    ARRAY_FOREACH(path, &options->inputs)
        are_idle = are_idle && is_saved_profile(*path);
    if (are_idle) {
        struct error warning;
        fail(&warning,
             "%s cannot change a saved profile, whose stacks and names are fixed; give the "
             "recording instead",
             text_string(&given));
        report(&warning);
    }
    array_free(&given);
}

static void warn_of_filters(const struct session_options *options, const char *path,
                            const struct profile *profile)
{
    struct error warning;
    if (options->filter.times.count) {
        fail(&warning, "%s: a saved profile holds no times, so --time has no effect", path);
        report(&warning);
    }
    if (options->root == ROOT_CPU && profile->stacks.count &&
        profile_thread(profile, array_last(&profile->stacks)->thread)->cpu == -1) {
        fail(&warning, "%s: it holds no CPUs, so --root cpu does not change it", path);
        report(&warning);
    }
    if (options->filter.event && !profile->event) {
        fail(&warning, "%s: it does not name its event, so --event has no effect", path);
        report(&warning);
    }
    if (profile->stacks.count || !options->warn || !filter_drops_samples(&options->filter))
        return;
    struct census census = {0};
    for (uint32_t id = 0; id < interner_count(&profile->threads); id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        census_add(&census, thread->pid, thread->tid, thread->cpu,
                   profile_string(profile, thread->comm), 0);
    }
    if (census_describe(&census, &options->filter, path, &warning))
        options->warn(options->progress_context, &warning);
    census_free(&census);
}

enum read_status read_input(struct session *session, struct common_options *options,
                            const char *path, struct profile *profile, struct summary *summary,
                            struct error *error)
{
    profile->root = options->session.root;
    int saved = saved_profile_open(path);
    if (saved < 0)
        return session_read(session, path, profile, summary, error);
    *summary = (struct summary){0};
    if (options->session.filter.keeps_descendants) {
        close(saved);
        fail(error,
             "%s: a saved profile does not record parent processes; leave out --descendants, and "
             "list every process with --pid",
             path);
        return READ_FAILED;
    }
    if (!options->has_met_saved_profile)
        warn_of_recording_options(options);
    options->has_met_saved_profile = true;
    struct read_options reading = {
        .filter = &options->session.filter,
        .inlines = options->session.naming.inlines,
        .groups_unnamed = options->session.groups_unnamed,
        .drops_kernel_frames = options->session.drops_kernel_frames,
        .counts_are_samples = options->counts_samples,
    };
    enum read_status status = saved_profile_read(saved, path, &reading, profile, error);
    if (status != READ_FAILED)
        warn_of_filters(&options->session, path, profile);
    return status;
}

enum exit_status load_input(struct session *session, struct common_options *options,
                            const char *path, struct profile *profile, struct summary *summary)
{
    struct error error;
    return finish_input(options, read_input(session, options, path, profile, summary, &error),
                        &error);
}
