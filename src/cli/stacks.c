/* The default command: stacks on standard output, a short summary on standard error. */
#include "base/parallel.h"
#include "cli/all_inputs.h"
#include "cli/script.h"
#include "formats/folded.h"
#include "formats/perf.h"
#include "formats/pprof.h"
#include "report/html.h"

#include <unistd.h>

/* In the order of their enums. */
#define FORMATS "folded|script|pprof|html|perf"
#define ANNOTATIONS "kernel|jit|inline|all"

enum format {
    FORMAT_FOLDED,
    FORMAT_SCRIPT,
    FORMAT_PPROF,
    FORMAT_HTML,
    FORMAT_PERF,
};

enum option_key {
    KEY_FORMAT = 0x100,
    KEY_NO_MARKS,
    KEY_ANNOTATE,
    KEY_ADDRESSES,
    KEY_SHOW_OUTCOME,
};

struct stacks_command {
    struct common_options common;
    enum format format;
    struct folded_options folded;
    bool shows_outcome;
    struct inputs_read read;
};

static const struct argp_option option_list[] = {
    {NULL, 0, NULL, 0, "Format:", 1},
    {"format", KEY_FORMAT, FORMATS, 0, "What to write (default: folded)", 0},
    {"no-marks", KEY_NO_MARKS, NULL, 0, "folded, script: no [truncated: ...] frames and no _[s]",
     0},
    {"annotate", KEY_ANNOTATE, ANNOTATIONS, 0,
     "folded: end such frames in _[k], _[j] or _[i]; repeatable", 0},
    {"addresses", KEY_ADDRESSES, NULL, 0, "folded: tell unnamed functions apart by address", 0},
    {"show-outcome", KEY_SHOW_OUTCOME, NULL, 0, "script: put the outcome in each header", 0},
    {0},
};

static const char help[] =
    "Unwind `perf record --call-graph dwarf` stacks, and say why any were cut.\n"
    "RECORDING defaults to perf.data; - is standard input; several are merged."
    "\v"
    "Commands:\n"
    "  record   run perf record, and keep whole stacks in a small file\n"
    "  report   the heaviest functions, and who calls them\n"
    "  script   every sample, with the options of perf script\n"
    "  stats    why stacks were cut, where, and what to do about it\n"
    "  explain  one sample's unwind, step by step\n"
    "  diff     what changed between two profiles\n"
    "  check    pass or fail, for CI\n"
    "  files    the files to copy, to analyse a recording elsewhere\n"
    "\n"
    "Examples:\n"
    "  perf-unwind record -- ./app\n"
    "  perf-unwind perf.data | flamegraph.pl > app.svg\n"
    "\n"
    "Exit status:\n"
    "  0  done\n"
    "  1  a check rule failed\n"
    "  2  bad usage or unusable input\n"
    "  3  the recording is damaged; the output covers its readable part";

static void check_format(const struct stacks_command *command, struct argp_state *state)
{
    const struct common_options *common = &command->common;
    bool is_perf = command->format == FORMAT_PERF;
    if ((is_perf || command->format == FORMAT_PPROF) && !common->output && isatty(STDOUT_FILENO))
        argp_error(state, "%s is a binary format; name a file with -o", is_perf ? "perf" : "pprof");
    if (is_perf && common->inputs.count > 1)
        argp_error(state, "--format perf converts one recording at a time");
    if (is_perf && (common->session.filter.event || common->session.drops_kernel_frames))
        argp_error(state, "--format perf keeps every event and every frame; give --event and "
                          "--no-kernel when you read the result");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    static const unsigned annotations[] = {ANNOTATE_KERNEL, ANNOTATE_JIT, ANNOTATE_INLINE,
                                           ANNOTATE_KERNEL | ANNOTATE_JIT | ANNOTATE_INLINE};
    struct stacks_command *command = state->input;
    switch (key) {
    case KEY_FORMAT:
        command->format = parse_choice(state, "--format", FORMATS, argument);
        command->common.converts = command->format == FORMAT_PERF;
        return 0;
    case KEY_NO_MARKS:
        command->folded.marks = false;
        return 0;
    case KEY_ANNOTATE:
        command->folded.annotations |=
            annotations[parse_choice(state, "--annotate", ANNOTATIONS, argument)];
        return 0;
    case KEY_ADDRESSES:
        command->folded.addresses = true;
        return 0;
    case KEY_SHOW_OUTCOME:
        command->shows_outcome = true;
        return 0;
    case ARGP_KEY_ARG:
        if (command_named(argument) && access(argument, F_OK) != 0)
            argp_error(state, "the command comes first: perf-unwind %s [OPTION...]", argument);
        return ARGP_ERR_UNKNOWN;
    case ARGP_KEY_END:
        check_format(command, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static enum exit_status stream_perf(struct stacks_command *command, const struct output *output)
{
    perf_adjust_options(&command->common.session);
    struct session *session = session_create(&command->common.session);
    enum exit_status status = convert_input(session, &command->common, output, &command->read);
    session_destroy(session);
    return status;
}

static void write_page(struct stacks_command *command, const struct profile *profile, FILE *out)
{
    struct inputs_read *read = &command->read;
    struct measured_run run = describe_merged(&command->common, profile, read);
    html_write(&run, read->summaries.items, read->summaries.count, out);
}

/*
 * The profile owns all its data, so the session can be taken apart while it is written. Writing is
 * job 0, so that a failure's errno is the caller's.
 */
struct ending {
    struct stacks_command *command;
    struct session *session;
    struct profile profile;
    struct folded_lines lines;
    FILE *out;
};

static void write_or_destroy(void *context, size_t job)
{
    struct ending *ending = context;
    struct stacks_command *command = ending->command;
    if (job == 1)
        session_destroy(ending->session);
    else if (command->format == FORMAT_FOLDED)
        folded_write(&ending->lines, ending->out);
    else if (command->read.count && command->format == FORMAT_PPROF)
        pprof_write(&ending->profile, command->common.session.threads, ending->out);
    else if (command->read.count)
        write_page(command, &ending->profile, ending->out);
}

static enum exit_status write_merged(struct stacks_command *command, FILE *out)
{
    struct ending ending = {command, session_create(&command->common.session), .out = out};
    enum exit_status worst =
        merge_inputs(ending.session, &command->common, &ending.profile, &command->read);
    /* Folding keeps every thread busy by itself. */
    if (command->format == FORMAT_FOLDED)
        ending.lines = fold_profile(&ending.profile, &command->folded);
    parallel_for(command->common.session.threads, 2, write_or_destroy, &ending);
    profile_free(&ending.profile);
    return worst;
}

static void warn_of_idle_options(const struct stacks_command *command)
{
    const struct folded_options *folded = &command->folded;
    if (command->format != FORMAT_FOLDED && (folded->annotations || folded->addresses))
        report(&(struct error){"--annotate and --addresses change only --format folded"});
    if (command->format != FORMAT_FOLDED && command->format != FORMAT_SCRIPT && !folded->marks)
        report(&(struct error){"--no-marks changes only --format folded and script"});
    if (command->format != FORMAT_SCRIPT && command->shows_outcome)
        report(&(struct error){"--show-outcome changes only --format script"});
}

static enum exit_status write_stacks(struct stacks_command *command)
{
    struct output output;
    if (!output_open(&output, command->common.output))
        return EXIT_UNUSABLE;
    output_buffer_unless_terminal(&output);
    enum exit_status status =
        output_close(&output, command->format == FORMAT_PERF ? stream_perf(command, &output)
                                                             : write_merged(command, output.file));
    inputs_read_finish(&command->read, &command->common, &output);
    return status;
}

static enum exit_status write_samples(struct stacks_command *command)
{
    struct script_layout layout = DEFAULT_SCRIPT_LAYOUT;
    layout.shows_outcome = command->shows_outcome;
    layout.hides_marks = !command->folded.marks;
    return write_script(&command->common, layout);
}

enum exit_status run_stacks(int argc, char **argv)
{
    static const struct argp parser = {
        .options = option_list, .parser = parse_option, .args_doc = "[RECORDING...]", .doc = help};
    struct stacks_command command = {.folded.marks = true};
    parse_arguments(&parser, &command, &command.common, argc, argv);
    if (!command.common.quiet)
        warn_of_idle_options(&command);
    struct naming_options *naming = &command.common.session.naming;
    command.folded.inlines = naming->inlines;
    command.folded.lines = naming->lines;
    command.folded.counts_samples = command.common.counts_samples;
    naming->lines |= command.format == FORMAT_PPROF || command.format == FORMAT_HTML;
    command.common.session.merges_threads = command.format != FORMAT_PPROF;
    command.folded.threads = command.common.session.threads;
    /* Folding merges stacks anyway. But parts of many recordings would pile up. */
    command.common.session.leaves_parts =
        command.format == FORMAT_FOLDED && command.common.inputs.count == 1;
    command.common.session.groups_unnamed =
        command.format != FORMAT_FOLDED || command.folded.addresses;
    if (command.format == FORMAT_PPROF || command.folded.addresses)
        command.common.session.detail = DETAIL_ADDRESSES;

    enum exit_status status =
        (command.format == FORMAT_SCRIPT ? write_samples : write_stacks)(&command);
    common_options_free(&command.common);
    return status;
}
