/* perf-unwind report: where the weight lies, and who calls whom. */
#include "base/numbers.h"
#include "base/parallel.h"
#include "cli/all_inputs.h"
#include "report/shares.h"

enum {
    DEFAULT_TOP = 20,
    DEFAULT_DEPTH = 6,
    MOST_DEPTH = 500,
    DEFAULT_MIN_SHARE = 1,
};

enum option_key {
    KEY_CALLERS = 0x100,
    KEY_CALLEES,
    KEY_BY,
    KEY_JSON,
    KEY_TOP,
    KEY_DEPTH,
    KEY_MIN_SHARE,
};

struct report_command {
    struct common_options common;
    unsigned views; /* how many were asked for */
    enum ranking_key key;
    const char *function; /* whose relatives are wanted; NULL for a ranking */
    struct relatives_options relatives;
    bool json;
    size_t top;
    bool has_top, has_depth, has_min_share;

    struct session *session;
    struct measured_run run;
    FILE *out;
    enum exit_status status; /* of the writing */
};

static const struct argp_option option_list[] = {
    {NULL, 0, NULL, 0, "Views:", 1},
    {"by", KEY_BY, RANKING_KEYS, 0, "What to rank (default: function)", 0},
    {"callers", KEY_CALLERS, "FUNCTION", 0, "Show who calls it, as a tree", 0},
    {"callees", KEY_CALLEES, "FUNCTION", 0, "Show what it calls, as a tree", 0},
    {NULL, 0, NULL, 0, "Format:", 2},
    {"json", KEY_JSON, NULL, 0, "Write JSON, by default with all rows and branches", 0},
    {"top", KEY_TOP, "N", 0, "Show N rows or trees (default: 20; 0 for all)", 0},
    {"depth", KEY_DEPTH, "N", 0, "Follow N calls from the function (default: 6)", 0},
    {"min-share", KEY_MIN_SHARE, "PCT", 0,
     "Leave out branches under PCT% of the function (default: 1)", 0},
    {0},
};

static const char help[] =
    "Show the heaviest functions, libraries, threads or lines, or a function's callers or callees. "
    "An input is a recording, a pprof file or folded stacks; several are merged. FUNCTION is a "
    "whole name, or else part of any."
    "\v"
    "Examples:\n"
    "  perf-unwind report\n"
    "  perf-unwind report --callers memcpy perf.data\n"
    "  perf-unwind report --by line --json app.pb.gz";

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct report_command *command = state->input;
    switch (key) {
    case KEY_CALLERS:
    case KEY_CALLEES:
        command->views++;
        command->function = argument;
        command->relatives.relation = key == KEY_CALLERS ? CALLERS : CALLEES;
        return 0;
    case KEY_BY:
        command->views++;
        command->key = parse_choice(state, "--by", RANKING_KEYS, argument);
        return 0;
    case KEY_JSON:
        command->json = true;
        return 0;
    case KEY_TOP:
        command->top = parse_top(state, argument);
        command->has_top = true;
        return 0;
    case KEY_DEPTH:
        command->relatives.most_depth =
            (uint32_t)parse_number(state, "--depth", 1, MOST_DEPTH, argument);
        command->has_depth = true;
        return 0;
    case KEY_MIN_SHARE:
        command->relatives.least_share = parse_percent(state, "--min-share", argument) / 100;
        command->has_min_share = true;
        return 0;
    case ARGP_KEY_END:
        if (command->views > 1)
            argp_error(state, "give one of --by, --callers and --callees, once");
        if (!command->function && (command->has_depth || command->has_min_share))
            argp_error(state, "--depth and --min-share need --callers or --callees");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static bool write_ranking(const struct report_command *command, struct error *error)
{
    static const char *const ways_out[] = {
        [BY_LIBRARY] = "give a recording or a pprof file",
        [BY_PROCESS] = "give a recording or a pprof file",
        [BY_CPU] = "give a recording made with --sample-cpu or -a",
        [BY_LINE] = "give a recording or a pprof file of a program built with -g",
    };
    const struct measured_run *run = &command->run;
    struct ranking ranking = ranking_make(run->profile, command->key, run->by_samples);
    bool is_usable = ranking.is_known || !ranking.rows.count;
    if (is_usable)
        (command->json ? ranking_write_json : ranking_write_text)(run, &ranking, command->top,
                                                                  command->out);
    array_free(&ranking.rows);
    return is_usable || fail(error, "%s: the %s of its samples is not known; %s", run->path,
                             ranking_key_name(command->key), ways_out[command->key]);
}

static bool write_relatives(const struct report_command *command, struct error *error)
{
    const struct measured_run *run = &command->run;
    struct family family;
    family_build(&family, run->profile, run->by_samples);
    struct name_list names = family_find(&family, command->function);
    struct relatives_report trees = {&family.tree, command->relatives.relation,
                                     .matches = names.count};
    for (size_t i = 0; i < MIN(names.count, command->top); i++)
        array_push(&trees.functions, relatives_of(&family, names.items[i], &command->relatives));
    if (trees.matches)
        (command->json ? relatives_write_json : relatives_write_text)(run, &trees, command->out);
    ARRAY_FOREACH(relatives, &trees.functions)
        array_free(&relatives->branches);
    array_free(&trees.functions);
    array_free(&names);
    family_free(&family);
    return trees.matches ||
           fail(error,
                "%s: no sampled function has '%s' in its name; `perf-unwind report --top 0` lists "
                "them",
                run->path, command->function);
}

/* Writing is job 0, so that a failure's errno is the caller's. */
static void write_or_destroy(void *context, size_t job)
{
    struct report_command *command = context;
    struct error error;
    if (job == 1) {
        session_destroy(command->session);
    } else if (command->run.profile &&
               !(command->function ? write_relatives : write_ranking)(command, &error)) {
        report(&error);
        command->status = EXIT_UNUSABLE;
    }
}

static enum exit_status write_report(struct report_command *command, struct inputs_read *read)
{
    struct session_options *options = &command->common.session;
    options->groups_unnamed = true;
    options->merges_threads = command->key != BY_THREAD && command->key != BY_PROCESS;
    options->keeps_cpus |= command->key == BY_CPU;
    options->naming.lines = command->key == BY_LINE;
    options->naming.inlines &= command->key == BY_FUNCTION || command->key == BY_LINE;
    command->session = session_create(options);
    struct profile profile;
    enum exit_status status = merge_inputs(command->session, &command->common, &profile, read);
    if (read->count)
        command->run = describe_merged(&command->common, &profile, read);
    parallel_for(options->threads, 2, write_or_destroy, command);
    profile_free(&profile);
    return worse_status(status, command->status);
}

enum exit_status run_report(int argc, char **argv)
{
    static const struct argp parser = {
        .options = option_list, .parser = parse_option, .args_doc = "[INPUT...]", .doc = help};
    struct report_command command = {.relatives.most_depth = DEFAULT_DEPTH};
    parse_arguments(&parser, &command, &command.common, argc, argv);
    warn_of_unused(&command.common, OPTION_ROOT | (command.key == BY_LINE ? 0 : OPTION_LINES));
    if (!command.has_top)
        command.top = command.json ? SIZE_MAX : DEFAULT_TOP;
    if (!command.has_min_share && !command.json)
        command.relatives.least_share = DEFAULT_MIN_SHARE / 100.0;
    struct output output;
    enum exit_status status = EXIT_UNUSABLE;
    if (output_open(&output, command.common.output)) {
        struct inputs_read read = {0};
        command.out = output.file;
        status = output_close(&output, write_report(&command, &read));
        inputs_read_finish(&read, &command.common, &output);
    }
    common_options_free(&command.common);
    return status;
}
