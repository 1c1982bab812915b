#include "cli/input.h"
#include "cli/output.h"
#include "report/explanation.h"

enum option_key {
    KEY_SAMPLE = 0x100,
};

struct explain_command {
    struct common_options common;
    uint64_t sample;
    bool has_sample;
};

static const struct argp_option option_list[] = {
    {"sample", KEY_SAMPLE, "N", 0, "The sample, counted from 0 in time order over all events", 1},
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct explain_command *command = state->input;
    switch (key) {
    case KEY_SAMPLE:
        command->sample = parse_number(state, "--sample", 0, UINT64_MAX, argument);
        command->has_sample = true;
        return 0;
    case ARGP_KEY_END:
        if (!command->has_sample)
            argp_error(state, "give --sample N; `perf-unwind stats` shows one for each outcome");
        if (command->common.inputs.count > 1)
            argp_error(state, "give one recording");
        if (command->common.session.stitch)
            argp_error(state, "it shows only what one sample contains; leave out --stitch");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static enum exit_status explain(void *context, FILE *out)
{
    struct explain_command *command = context;
    const char *path = command->common.inputs.items[0];
    if (refuses_saved_profile(path))
        return EXIT_UNUSABLE;
    struct session *session = session_create(&command->common.session);
    struct explanation explanation = explanation_make(session_names(session), out);
    struct error error;
    enum read_status status = session_trace(session, path, command->sample, &explanation.trace,
                                            &explanation.sink, &error);
    explanation_free(&explanation);
    session_destroy(session);
    return finish_input(&command->common, status, &error);
}

enum exit_status run_explain(int argc, char **argv)
{
    static const struct argp parser = {
        .options = option_list,
        .parser = parse_option,
        .args_doc = "--sample N [RECORDING]",
        .doc = "Show one sample's unwind step by step: each rule, each read, and why it ended.",
    };
    struct explain_command command = {0};
    parse_arguments(&parser, &command, &command.common, argc, argv);
    warn_of_unused(&command.common, OPTION_WEIGHT_SAMPLES | OPTION_ROOT);
    enum exit_status status = output_write(command.common.output, explain, &command);
    common_options_free(&command.common);
    return status;
}
