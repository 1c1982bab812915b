#include "cli/all_inputs.h"

#include "formats/perf.h"
#include "profile/weights.h"
#include "report/summary_text.h"

static void keep_summary(struct inputs_read *read, enum exit_status status, struct summary *summary)
{
    read->count += status != EXIT_UNUSABLE;
    if (status != EXIT_UNUSABLE && summary->path)
        array_push(&read->summaries, *summary);
    else
        summary_free(summary);
}

enum exit_status merge_inputs(struct session *session, struct common_options *options,
                              struct profile *profile, struct inputs_read *read)
{
    profile_init(profile);
    profile->wants_samples = options->counts_samples;
    enum exit_status worst = EXIT_DONE;
    ARRAY_FOREACH(path, &options->inputs) {
        struct summary summary;
        enum exit_status status = load_input(session, options, *path, profile, &summary);
        keep_summary(read, status, &summary);
        worst = worse_status(worst, status);
    }
    weights_settle(profile);
    /* A recording's summary says so itself. */
    if (read->count && !read->summaries.count && !profile->stacks.count && !options->quiet)
        fputs("no stacks: the saved profiles are empty, or none passed the filters\n", stderr);
    return worst;
}

struct measured_run describe_merged(const struct common_options *options,
                                    const struct profile *profile, struct inputs_read *read)
{
    text_append_printable_string(&read->title, options->inputs.items[0]);
    if (options->inputs.count > 1)
        text_printf(&read->title, " and %zu more", options->inputs.count - 1);
    return run_describe(text_string(&read->title), profile, options->counts_samples);
}

enum exit_status stream_inputs(struct session *session, struct common_options *options,
                               struct sample_sink *sink, struct inputs_read *read)
{
    enum exit_status worst = EXIT_DONE;
    ARRAY_FOREACH(path, &options->inputs) {
        if (refuses_saved_profile(*path)) {
            worst = EXIT_UNUSABLE;
            continue;
        }
        struct summary summary;
        struct error error;
        enum exit_status status =
            finish_input(options, session_stream(session, *path, sink, &summary, &error), &error);
        keep_summary(read, status, &summary);
        worst = worse_status(worst, status);
    }
    return worst;
}

enum exit_status convert_input(struct session *session, struct common_options *options,
                               const struct output *output, struct inputs_read *read)
{
    const char *path = options->inputs.items[0];
    if (refuses_saved_profile(path))
        return EXIT_UNUSABLE;
    struct perf_output perf = {.descriptor = fileno(output->file), .name = output->name};
    struct summary summary;
    struct error error;
    enum exit_status status =
        finish_input(options, perf_write(session, path, -1, &perf, &summary, &error), &error);
    keep_summary(read, status, &summary);
    return status;
}

void inputs_read_finish(struct inputs_read *read, const struct common_options *options,
                        const struct output *output)
{
    ARRAY_FOREACH(summary, &read->summaries) {
        /* The summary of output that went nowhere would only bury the error. */
        if (output->delivered && !options->quiet)
            summary_write(summary, stderr);
        summary_free(summary);
    }
    array_free(&read->summaries);
    array_free(&read->title);
}
