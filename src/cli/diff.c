/* perf-unwind diff: what changed between two profiles. */
#include "cli/output.h"
#include "cli/run_list.h"
#include "formats/difffolded.h"
#include "report/diff_report.h"
#include "report/html.h"

/* In the order of the enum. */
#define FORMATS "text|json|markdown|folded|html"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_MARKDOWN,
    FORMAT_FOLDED,
    FORMAT_HTML,
};

enum {
    DEFAULT_TOP = 10,
};

enum option_key {
    KEY_FORMAT = 0x100,
    KEY_JSON,
    KEY_ABSOLUTE,
    KEY_NORMALIZE,
    KEY_TOP,
    KEY_MIN_CHANGE,
    KEY_NOISE,
};

struct diff_command {
    struct common_options common;
    struct comparison_options comparison;
    enum format format;
    bool normalize;
    size_t top;
};

static const struct argp_option option_list[] = {
    {NULL, 0, NULL, 0, "Comparison:", 1},
    {"absolute", KEY_ABSOLUTE, NULL, 0, "Compare costs, not shares; for runs of fixed work", 0},
    {"min-change", KEY_MIN_CHANGE, "POINTS", 0,
     "Report a change of under POINTS as small (default: 1)", 0},
    {"noise", KEY_NOISE, "PCT", 0,
     "With few baselines, assume that costs vary by PCT% from run to run (default: 15)", 0},
    {NULL, 0, NULL, 0, "Format:", 2},
    {"format", KEY_FORMAT, FORMATS, 0,
     "What to write (default: text); folded has two counts, for flamegraph.pl", 0},
    {"json", KEY_JSON, NULL, 0, "The same as --format json", 0},
    {"top", KEY_TOP, "N", 0, "List N functions in each direction (default: 10; 0 for all)", 0},
    {"normalize", KEY_NORMALIZE, NULL, 0, "folded: scale BASE to the total of NEW", 0},
    {0},
};

static const char help[] =
    "Rank functions by how their cost changed, and say which changes are real. An input is a "
    "recording, a pprof file or folded stacks. Several BASE runs show how much runs vary, and so "
    "narrow the margins."
    "\v"
    "Examples:\n"
    "  perf-unwind diff before.data after.data\n"
    "  perf-unwind diff --format html -o diff.html base*.pb.gz perf.data\n"
    "  perf-unwind diff --format folded before.data after.data | flamegraph.pl";

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct diff_command *command = state->input;
    switch (key) {
    case KEY_FORMAT:
        command->format = parse_choice(state, "--format", FORMATS, argument);
        return 0;
    case KEY_JSON:
        command->format = FORMAT_JSON;
        return 0;
    case KEY_ABSOLUTE:
        command->comparison.absolute = true;
        return 0;
    case KEY_NORMALIZE:
        command->normalize = true;
        return 0;
    case KEY_TOP:
        command->top = parse_top(state, argument);
        return 0;
    case KEY_MIN_CHANGE:
        command->comparison.min_percent = parse_percent(state, "--min-change", argument);
        return 0;
    case KEY_NOISE:
        command->comparison.noise_percent = parse_percent(state, "--noise", argument);
        return 0;
    case ARGP_KEY_END:
        if (command->common.inputs.count < 2)
            argp_error(state, "name two inputs: BASE and NEW");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void write_comparison(const struct diff_command *command, struct run_list *list, FILE *out)
{
    struct comparison comparison;
    comparison_make(&comparison, list->draft, list->runs.items, list->runs.count - 1,
                    list->runs.count, command->comparison);
    list->draft = (struct tree_draft){0};
    struct diff diff;
    diff_make(&diff, &comparison, command->top);
    const struct summary *summary = run_list_last_summary(list);
    switch (command->format) {
    case FORMAT_TEXT:
        diff_write_text(&diff, out);
        break;
    case FORMAT_JSON:
        diff_write_json(&diff, out);
        break;
    case FORMAT_MARKDOWN:
        diff_write_markdown(&diff, out);
        break;
    case FORMAT_FOLDED:
        difffolded_write(&comparison, command->normalize, out);
        break;
    case FORMAT_HTML:
        html_write_diff(&comparison, &diff, summary, summary->path ? 1 : 0, out);
        break;
    }
    diff_free(&diff);
    comparison_free(&comparison);
}

static enum exit_status check_units(const struct diff_command *command, const struct run_list *list)
{
    ARRAY_FOREACH(run, &list->runs) {
        if (command->comparison.absolute &&
            run_weighs_samples(run) != run_weighs_samples(list->runs.items)) {
            struct error error;
            fail(&error,
                 "one of %s and %s counts samples and the other periods; pass --weight "
                 "samples, or leave out --absolute",
                 list->runs.items->path, run->path);
            report(&error);
            return EXIT_UNUSABLE;
        }
    }
    return EXIT_DONE;
}

static enum exit_status compare_inputs(void *context, FILE *out)
{
    struct diff_command *command = context;
    command->common.session.merges_threads = true;
    struct session *session = session_create(&command->common.session);
    struct run_list list = {0};
    enum exit_status status = EXIT_DONE;
    struct common_options *options = &command->common;
    ARRAY_FOREACH(path, &options->inputs) {
        /* The page also shows the new run's source lines. */
        bool is_kept = command->format == FORMAT_HTML && path == array_last(&options->inputs);
        status =
            worse_status(status, is_kept ? run_list_require(&list, session, options, *path)
                                         : run_list_add_to_draft(&list, session, options, *path));
    }
    if (status != EXIT_UNUSABLE)
        status = worse_status(status, check_units(command, &list));
    if (status != EXIT_UNUSABLE)
        write_comparison(command, &list, out);
    run_list_free(&list);
    session_destroy(session);
    return status;
}

enum exit_status run_diff(int argc, char **argv)
{
    static const struct argp parser = {
        .options = option_list, .parser = parse_option, .args_doc = "BASE... NEW", .doc = help};
    struct diff_command command = {
        .comparison = {.min_percent = DEFAULT_MIN_PERCENT, .noise_percent = DEFAULT_NOISE_PERCENT},
        .top = DEFAULT_TOP,
    };
    parse_arguments(&parser, &command, &command.common, argc, argv);
    warn_of_unused(&command.common, command.format == FORMAT_HTML ? 0 : OPTION_LINES);
    if (command.normalize && command.format != FORMAT_FOLDED && !command.common.quiet)
        report(&(struct error){"--normalize changes only --format folded"});
    enum exit_status status = output_write(command.common.output, compare_inputs, &command);
    common_options_free(&command.common);
    return status;
}
