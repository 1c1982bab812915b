#include "report/stats.h"
#include "cli/input.h"
#include "cli/output.h"

enum option_key {
    KEY_JSON = 0x100,
};

struct stats_command {
    struct common_options common;
    bool json;
};

static const struct argp_option option_list[] = {
    {"json", KEY_JSON, NULL, 0, "Write one JSON object, on one line, for each recording", 1},
    {0},
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != KEY_JSON)
        return ARGP_ERR_UNKNOWN;
    ((struct stats_command *)state->input)->json = true;
    return 0;
}

static enum exit_status describe(struct stats_command *command, struct session *session,
                                 const char *path, FILE *out)
{
    if (refuses_saved_profile(path))
        return EXIT_UNUSABLE;
    struct profile profile;
    struct summary summary;
    struct error error;
    profile_init(&profile);
    enum exit_status status = finish_input(
        &command->common, session_read(session, path, &profile, &summary, &error), &error);
    if (status != EXIT_UNUSABLE)
        (command->json ? stats_write_json : stats_write_text)(&summary, &profile, out);
    summary_free(&summary);
    profile_free(&profile);
    return status;
}

static enum exit_status describe_all(void *context, FILE *out)
{
    struct stats_command *command = context;
    struct session *session = session_create(&command->common.session);
    enum exit_status status = EXIT_DONE;
    for (size_t i = 0; i < command->common.inputs.count; i++) {
        if (i > 0 && !command->json)
            fputc('\n', out);
        status =
            worse_status(status, describe(command, session, command->common.inputs.items[i], out));
    }
    session_destroy(session);
    return status;
}

enum exit_status run_stats(int argc, char **argv)
{
    static const struct argp parser = {
        .options = option_list,
        .parser = parse_option,
        .args_doc = "[RECORDING...]",
        .doc = "Say why stacks were cut, where, and what to do about it.",
    };
    struct stats_command command = {0};
    parse_arguments(&parser, &command, &command.common, argc, argv);
    warn_of_unused(&command.common, OPTION_LINES | OPTION_ROOT);
    command.common.session.unwinds_all_events = true;
    command.common.session.gathers_details = true;
    command.common.session.detail = DETAIL_LAST_FRAME;
    /* Only real functions have frames, and the debug information need not be read. */
    command.common.session.naming = (struct naming_options){0};
    enum exit_status status = output_write(command.common.output, describe_all, &command);
    common_options_free(&command.common);
    return status;
}
