#include "cli/input.h"

#include "cli/output.h"

enum exit_status finish_input(struct common_options *options, enum read_status status,
                              const struct error *error)
{
    progress_clear(&options->progress);
    if (status == READ_WHOLE)
        return EXIT_DONE;
    report(error);
    return status == READ_DAMAGED ? EXIT_DAMAGED : EXIT_UNUSABLE;
}

enum exit_status load_input(struct session *session, struct common_options *options,
                            const char *path, struct profile *profile, struct summary *summary)
{
    struct error error;
    return finish_input(options, session_read(session, path, profile, summary, &error), &error);
}
