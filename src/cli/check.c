/* perf-unwind check: pass or fail, for CI. */
#include "cli/output.h"
#include "cli/overwrite.h"
#include "cli/run_list.h"
#include "cli/usage.h"
#include "report/check_report.h"

enum option_key {
    KEY_RULES = 0x100,
    KEY_POOL,
    KEY_JSON,
    KEY_JUNIT,
    KEY_MARKDOWN,
    KEY_BASELINE,
    KEY_MAX_SHARE,
    KEY_MAX_SELF_SHARE,
    KEY_LIMITS, /* plus an enum limit_kind */
};

/* One form of the report, and where it was asked for. */
struct destination {
    const char *option, *path;
    void (*write)(const struct check_report *, FILE *);
    bool is_unwritable; /* and reported as such */
};

struct check_command {
    struct common_options common;
    struct rules rules;
    bool json, pools;
    const char *junit_path, *markdown_path;
    ARRAY(struct destination) destinations;
    struct check_report report;
};

static const struct argp_option option_list[] = {
    {NULL, 0, NULL, 0, "Quality rules:", 1},
    {"min-samples", KEY_LIMITS + LIMIT_MIN_SAMPLES, "N", 0, "At least N samples", 0},
    {"min-complete", KEY_LIMITS + LIMIT_MIN_COMPLETE, "PCT", 0, "At least PCT% complete stacks", 0},
    {"max-lost", KEY_LIMITS + LIMIT_MAX_LOST, "PCT", 0, "At most PCT% of samples lost", 0},
    {"max-unnamed", KEY_LIMITS + LIMIT_MAX_UNNAMED, "PCT", 0,
     "At most PCT% of the cost in code without a name", 0},
    {NULL, 0, NULL, 0, "Budgets (repeatable):", 2},
    {RULE_MAX_SHARE, KEY_MAX_SHARE, "REGEX=PCT", 0,
     "Matching functions, with their callees, may take at most PCT%", 0},
    {RULE_MAX_SELF_SHARE, KEY_MAX_SELF_SHARE, "REGEX=PCT", 0, "The same without their callees", 0},
    {NULL, 0, NULL, 0, "Regression rules:", 3},
    {RULE_BASELINE, KEY_BASELINE, "FILE", 0,
     "Compare with this run, or those that a pattern matches; give five if you can", 0},
    {"max-increase", KEY_LIMITS + LIMIT_MAX_INCREASE, "POINTS", 0,
     "No function's share really grows by POINTS (default: 1)", 0},
    {"max-total-increase", KEY_LIMITS + LIMIT_MAX_TOTAL_INCREASE, "PCT", 0,
     "The total cost of fixed work really grows by at most PCT%", 0},
    {"pool", KEY_POOL, NULL, 0, "The inputs are runs of one build; give them one verdict", 0},
    {"noise", KEY_LIMITS + LIMIT_NOISE, "PCT", 0,
     "With few baselines, assume that costs vary by PCT% from run to run (default: 15)", 0},
    {NULL, 0, NULL, 0, "Rule files and reports:", 4},
    {"rules", KEY_RULES, "FILE", 0, "Read rules from an INI file; later options override it", 0},
    {"json", KEY_JSON, NULL, 0, "Print JSON instead of text", 0},
    {"junit", KEY_JUNIT, "FILE", 0, "Also write a JUnit report", 0},
    {"markdown", KEY_MARKDOWN, "FILE", 0, "Also write a Markdown report", 0},
    {0},
};

static const char help[] =
    "Judge each input by the rules, and give the evidence. An input is a recording, a pprof file "
    "or folded stacks."
    "\v"
    "Examples:\n"
    "  perf-unwind check --min-complete 95 --max-share '^malloc$=5' perf.data\n"
    "  perf-unwind check --baseline=base{1..5}.pb.gz --junit report.xml perf.data\n"
    "  perf-unwind check --baseline 'base/*.pb.gz' --pool new/*.pb.gz\n"
    "\n"
    "Exit status:\n"
    "  0  every rule passed\n"
    "  1  a rule failed, or the input cannot show that it holds\n"
    "  2  bad usage or unusable input\n"
    "  3  an input is damaged; the verdicts cover its readable part";

static error_t parse_rule(int key, const char *argument, struct argp_state *state)
{
    struct check_command *command = state->input;
    for (const struct argp_option *option = option_list; option->name || option->doc; option++) {
        if (option->name && option->key == key) {
            struct error error;
            if (!rules_set(&command->rules, option->name, argument, &error))
                argp_error(state, "--%s", error.message);
            return 0;
        }
    }
    return ARGP_ERR_UNKNOWN;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct check_command *command = state->input;
    struct error error;
    switch (key) {
    case KEY_RULES:
        array_push(&command->common.other_inputs, argument);
        if (!rules_read(&command->rules, argument, &error))
            argp_error(state, "%s", error.message);
        return 0;
    case KEY_POOL:
        command->pools = true;
        return 0;
    case KEY_JSON:
        command->json = true;
        return 0;
    case KEY_JUNIT:
        command->junit_path = argument;
        return 0;
    case KEY_MARKDOWN:
        command->markdown_path = argument;
        return 0;
    case ARGP_KEY_END:
        if (!rules_validate(&command->rules, &error))
            argp_error(state, "%s", error.message);
        return 0;
    default:
        return parse_rule(key, argument, state);
    }
}

/* Gives the inputs one result. `list` holds the baselines, whose problems count against it. */
static enum exit_status check_together(struct check_command *command, struct session *session,
                                       struct run_list *list, const char *const *paths,
                                       size_t count)
{
    struct text title = {0};
    for (size_t i = 0; i < count; i++) {
        text_printf(&title, "%s%s", i ? ", " : "", paths[i]);
        run_list_load(list, session, &command->common, paths[i]);
    }
    struct check_result result;
    check_result_init(&result, text_string(&title));
    array_free(&title);
    enum exit_status status = EXIT_DONE;
    ARRAY_FOREACH(loaded, &list->loaded) {
        status = worse_status(status, (*loaded)->status);
        if ((*loaded)->status != EXIT_DONE)
            check_result_add_error(&result, (*loaded)->error.message);
    }
    if (status != EXIT_UNUSABLE &&
        !check_runs(&result, &command->rules, &list->draft, list->runs.items, list->runs.count))
        status = EXIT_UNUSABLE;
    while (count--)
        run_list_drop_last(list);
    array_push(&command->report, result);
    bool passed = verdict_passes(check_result_status(&result));
    return worse_status(status, passed ? EXIT_DONE : EXIT_RULE_FAILED);
}

static enum exit_status check_inputs(struct check_command *command)
{
    command->common.session.merges_threads = true;
    struct session *session = session_create(&command->common.session);
    struct run_list list = {0};
    ARRAY_FOREACH(path, &command->rules.baselines)
        run_list_add_to_draft(&list, session, &command->common, *path);
    enum exit_status status = EXIT_DONE;
    command->report.baselines = command->rules.baselines.count;
    command->report.inputs = command->common.inputs.count;
    size_t step = command->pools ? command->report.inputs : 1;
    for (size_t i = 0; i < command->report.inputs; i += step)
        status = worse_status(status, check_together(command, session, &list,
                                                     &command->common.inputs.items[i], step));
    run_list_free(&list);
    session_destroy(session);
    return status;
}

static bool has_own_file(const struct destination *chosen, const struct destination *choices,
                         size_t count, struct error *error)
{
    for (const struct destination *other = choices; other < choices + count; other++) {
        if (other == chosen || !other->path || !outputs_collide(chosen->path, other->path))
            continue;
        const struct destination *file = output_is_file(chosen->path) ? chosen : other;
        const char *taken = (file == chosen ? other : chosen)->path;
        return fail(error,
                    "%s %s would overwrite another report, which goes to %s; name another file",
                    file->option, file->path, strcmp(taken, "-") == 0 ? "standard output" : taken);
    }
    return true;
}

/* Fails if a report would replace an input or another report; that file is left out. */
static bool choose_destinations(struct check_command *command, struct error *error)
{
    ARRAY_FOREACH(path, &command->rules.baselines)
        array_push(&command->common.other_inputs, *path);
    const struct destination choices[] = {
        {.option = "--junit", .path = command->junit_path, .write = check_write_junit},
        {.option = "--markdown", .path = command->markdown_path, .write = check_write_markdown},
        {.option = "-o",
         .path = command->common.output ?: "-",
         .write = command->json ? check_write_json : check_write_text},
    };
    bool loses_nothing = true;
    for (const struct destination *choice = choices; choice < choices + COUNT_OF(choices);
         choice++) {
        if (!choice->path)
            continue;
        if (may_overwrite(&command->common, choice->option, choice->path, error) &&
            has_own_file(choice, choices, COUNT_OF(choices), error))
            array_push(&command->destinations, *choice);
        else
            loses_nothing = false;
    }
    return loses_nothing;
}

static bool write_report(struct destination *destination, const struct check_report *report)
{
    struct output output;
    bool is_written = !destination->is_unwritable && output_open(&output, destination->path);
    if (is_written) {
        destination->write(report, output.file);
        is_written = output_close(&output, EXIT_DONE) == EXIT_DONE;
    }
    destination->is_unwritable = !is_written;
    return is_written;
}

/* A CI system would show an old report as if it were this run's. */
static void replace_old_reports(struct check_command *command, const char *reason)
{
    struct check_result result;
    check_result_init(&result, "check");
    check_result_add_error(&result, reason);
    ARRAY_FOREACH(destination, &command->destinations)
        if (output_is_file(destination->path))
            write_report(destination, &(struct check_report){.items = &result, .count = 1});
    check_result_free(&result);
}

static enum exit_status check_and_report(struct check_command *command)
{
    /* This report remains if the run is killed or runs out of memory. */
    replace_old_reports(command, "the check did not finish; see its messages");
    enum exit_status status = check_inputs(command);
    ARRAY_FOREACH(destination, &command->destinations)
        if (!write_report(destination, &command->report))
            status = EXIT_UNUSABLE;
    return status;
}

enum exit_status run_check(int argc, char **argv)
{
    static const struct argp parser = {.options = option_list,
                                       .parser = parse_option,
                                       .args_doc = "RULE... [RECORDING...]",
                                       .doc = help};
    struct check_command command = {0};
    struct error error;
    bool is_usable = try_parse_arguments(&parser, &command, &command.common, argc, argv, &error);
    is_usable &= choose_destinations(&command, &error);
    enum exit_status status = EXIT_UNUSABLE;
    if (is_usable) {
        warn_of_unused(&command.common, OPTION_LINES);
        status = check_and_report(&command);
    } else {
        usage_report(argv[0], &error);
        replace_old_reports(&command, error.message);
    }
    array_free(&command.destinations);
    ARRAY_FOREACH(result, &command.report)
        check_result_free(result);
    array_free(&command.report);
    rules_free(&command.rules);
    common_options_free(&command.common);
    return status;
}
