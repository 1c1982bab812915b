/* perf-unwind script: stands in for `perf script`, with its options. */
#include "cli/script.h"

#include "cli/all_inputs.h"

#include <sys/stat.h>
#include <unistd.h>

enum option_key {
    KEY_HEADER = 0x100,
    KEY_NS,
    KEY_RELTIME,
    KEY_MAX_STACK,
    KEY_INLINE,
    KEY_DSOS,
    KEY_NO_MARKS,
};

struct script_command {
    struct common_options common;
    struct script_layout layout;
};

static const struct argp_option option_list[] = {
    {NULL, 0, NULL, 0, "As in perf script:", 1},
    {"fields", 'F', "FIELD,...", 0,
     "Print these, or add +FIELD and drop -FIELD: comm, pid, tid, cpu, time, period, event, trace, "
     "ip, sym, symoff, dso, dsoff, srcline",
     0},
    {"header", KEY_HEADER, NULL, 0, "Describe the recording first", 0},
    {"ns", KEY_NS, NULL, 0, "Print times to the nanosecond", 0},
    {"reltime", KEY_RELTIME, NULL, 0, "Count times, and --time, from the first sample", 0},
    {"max-stack", KEY_MAX_STACK, "N", 0, "Print at most N recorded and N unwound frames", 0},
    {"hide-call-graph", 'G', NULL, 0, "Print each sample on one line, without its callers", 0},
    {"inline", KEY_INLINE, NULL, 0, "Print inlined calls (the default)", 0},
    {"force", 'f', NULL, 0, "No effect: any readable recording is read", 0},
    {"dsos", KEY_DSOS, "NAME,...", 0, "Keep only samples taken in these files", 0},
    {NULL, 0, NULL, 0, "Format:", 2},
    {"no-marks", KEY_NO_MARKS, NULL, 0, "No _[s] on the frames that --stitch borrows", 0},
    {0},
};

static const char help[] =
    "Print every sample as `perf script` does, for the tools that read its output. RECORDING "
    "defaults to standard input if that is a pipe, and otherwise to perf.data."
    "\v"
    "Examples:\n"
    "  perf-unwind script -F +pid > profile.txt\n"
    "  PERF=perf-unwind cargo flamegraph";

static void parse_fields(struct argp_state *state, char *list, struct script_layout *layout)
{
    bool replaces = list[0] != '+' && list[0] != '-';
    if (replaces)
        layout->fields = layout->asked = 0;
    char *copy = copy_string(list);
    for (char *rest = *copy ? copy : NULL, *name; (name = strsep(&rest, ","));) {
        bool has_sign = name[0] == '+' || name[0] == '-';
        if (has_sign == replaces)
            argp_error(state, "-F %s: give + or - with every field, or with none", list);
        unsigned field = 1U << parse_choice(state, "-F", SCRIPT_FIELDS, name + has_sign);
        layout->fields = name[0] == '-' ? layout->fields & ~field : layout->fields | field;
        layout->asked = (layout->asked | field) & layout->fields;
    }
    free(copy);
}

static bool input_is_a_pipe(void)
{
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct script_command *command = state->input;
    struct script_layout *layout = &command->layout;
    switch (key) {
    case 'F':
        parse_fields(state, argument, layout);
        return 0;
    case KEY_HEADER:
        layout->shows_header = true;
        return 0;
    case KEY_NS:
        layout->shows_nanoseconds = true;
        return 0;
    case KEY_RELTIME:
        layout->counts_from_first = true;
        return 0;
    case KEY_MAX_STACK:
        layout->most_frames = (uint32_t)parse_number(state, "--max-stack", 0, UINT32_MAX, argument);
        return 0;
    case 'G':
        layout->hides_chains = true;
        return 0;
    case KEY_INLINE:
        command->common.session.naming.inlines = true;
        return 0;
    case 'f':
        return 0;
    case KEY_DSOS:
        filter_add_names(&command->common.session.filter.files, argument);
        return 0;
    case KEY_NO_MARKS:
        layout->hides_marks = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

enum exit_status write_script(struct common_options *options, struct script_layout layout)
{
    warn_of_unused(options, OPTION_WEIGHT_SAMPLES | OPTION_ROOT);
    struct output output;
    if (!output_open(&output, options->output))
        return EXIT_UNUSABLE;
    if (!output_buffer_unless_terminal(&output))
        options->session.progress = NULL;
    /* A script adds nothing up, so like perf's it has the samples of every event. */
    options->session.unwinds_all_events = !options->session.filter.event;
    struct naming_options *naming = &options->session.naming;
    layout.fields |= naming->lines ? FIELD_SRCLINE : 0;
    naming->lines = layout.fields & FIELD_SRCLINE;

    struct session *session = session_create(&options->session);
    struct script_writer writer = script_writer_make(session_names(session), layout, output.file);
    struct inputs_read read = {0};
    enum exit_status status = stream_inputs(session, options, &writer.sink, &read);
    script_writer_finish(&writer);
    session_destroy(session);
    status = output_close(&output, status);
    inputs_read_finish(&read, options, &output);
    return status;
}

enum exit_status run_script(int argc, char **argv)
{
    static const struct argp parser = {
        .options = option_list, .parser = parse_option, .args_doc = "[RECORDING...]", .doc = help};
    struct script_command command = {.layout = DEFAULT_SCRIPT_LAYOUT};
    command.layout.mimics_perf = true;
    parse_arguments(&parser, &command, &command.common, argc, argv);
    if (command.common.has_default_input && input_is_a_pipe()) {
        command.common.inputs.items[0] = "-";
        output_outlive_one_interrupt();
    }
    command.common.session.keeps_cpus = command.layout.asked & FIELD_CPU;
    ARRAY_FOREACH(range, &command.common.session.filter.times)
        range->counts_from_start |= command.layout.counts_from_first && range->to <= 0;
    enum exit_status status = write_script(&command.common, command.layout);
    common_options_free(&command.common);
    return status;
}
