#include "cli/input.h"

#include "cli/output.h"
#include "formats/saved.h"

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

bool refuses_saved_profile(const char *path)
{
    int saved = saved_profile_open(path);
    if (saved < 0)
        return false;
    close(saved);
    struct error error;
    fail(&error,
         "%s: not a perf recording; this needs the file that perf record wrote, since saved "
         "profiles hold only sums",
         path);
    report(&error);
    return true;
}

enum read_status read_input(struct session *session, const struct common_options *options,
                            const char *path, struct profile *profile, struct summary *summary,
                            struct error *error)
{
    int saved = saved_profile_open(path);
    if (saved < 0)
        return session_read(session, path, profile, summary, error);
    *summary = (struct summary){0};
    if (options->session.filter.times.count) {
        fail(error, "%s: a saved profile holds no times, so --time leaves it whole", path);
        report(error);
    }
    struct read_options reading = {
        .filter = &options->session.filter,
        .inlines = options->session.naming.inlines,
        .counts_are_samples = options->counts_samples,
    };
    return saved_profile_read(saved, path, &reading, profile, error);
}

enum exit_status load_input(struct session *session, struct common_options *options,
                            const char *path, struct profile *profile, struct summary *summary)
{
    struct error error;
    return finish_input(options, read_input(session, options, path, profile, summary, &error),
                        &error);
}
