#include "cli/options.h"

#include "base/cores.h"
#include "cli/output.h"
#include "cli/overwrite.h"
#include "cli/usage.h"
#include "compare/rules.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_THREADS = 1024,
};

enum option_key {
    KEY_NO_INLINE = 0x1000,
    KEY_LINES,
    KEY_WEIGHT,
    KEY_STACK_LIMIT,
    KEY_STITCH,
    KEY_ROOT,
    KEY_NO_KERNEL,
    KEY_PID,
    KEY_DESCENDANTS,
    KEY_TID,
    KEY_TIME,
    KEY_SYMFS,
    KEY_BUILDID_DIR,
    KEY_DEBUG_DIR,
    KEY_KALLSYMS,
    KEY_DEBUGINFOD,
};

#define ROOTS "comm|pid|tid|cpu" /* in the order of the enum */
#define WEIGHTS "period|samples|field:NAME"
#define FIELD_PREFIX "field:"

static const struct argp_option common_option_list[] = {
    {NULL, 0, NULL, 0, "Input and output:", 10},
    {"input", 'i', "FILE", 0, "Read this recording, as if it were an argument", 0},
    {"output", 'o', "FILE", 0, "Write to FILE, which changes only once the output is whole", 0},
    {"quiet", 'q', NULL, 0, "Print no summary and no progress", 0},
    {"jobs", 'j', "N", 0, "Use up to N threads (default: the usable cores)", 0},
    {NULL, 0, NULL, 0, "Stacks:", 11},
    {"no-inline", KEY_NO_INLINE, NULL, 0, "Leave out inlined calls", 0},
    {"no-kernel", KEY_NO_KERNEL, NULL, 0, "Leave out kernel frames; their callers get the weight",
     0},
    {"lines", KEY_LINES, NULL, 0, "Add file:line to frames", 0},
    {"weight", KEY_WEIGHT, WEIGHTS, 0,
     "What a count means; NAME is a tracepoint's field (default: period)", 0},
    {"stack-limit", KEY_STACK_LIMIT, "BYTES", 0,
     "Unwind as if only so many stack bytes had been recorded", 0},
    {"stitch", KEY_STITCH, NULL, 0,
     "Complete cut stacks from other samples; borrowed frames end in _[s]", 0},
    {"root", KEY_ROOT, ROOTS, 0, "Start stacks with app, app-PID, app-PID/TID or cpuN/app", 0},
    {NULL, 0, NULL, 0, "Filters:", 12},
    {"event", 'e', "NAME", 0,
     "Use this event, list or pattern, or wall or off-cpu (default: the first recorded)", 0},
    {"pid", KEY_PID, "PID,...", 0, "Keep only these processes", 0},
    {"descendants", KEY_DESCENDANTS, NULL, 0, "With --pid, also keep the processes they started",
     0},
    {"tid", KEY_TID, "TID,...", 0, "Keep only these threads", 0},
    {"comm", 'c', "NAME,...", 0, "Keep only threads with these names", 0},
    {"comms", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0},
    {"cpu", 'C', "CPU,...", 0, "Keep only these CPUs, as in 0,4-7", 0},
    {"time", KEY_TIME, "RANGE", 0,
     "Keep only START,STOP in seconds, +1,+2.5 from the first sample, 0%-25%, or 10%/2", 0},
    {NULL, 0, NULL, 0, "Finding files:", 13},
    {"symfs", KEY_SYMFS, "DIR", 0, "Look for the recorded paths under DIR", 0},
    {"buildid-dir", KEY_BUILDID_DIR, "DIR", 0, "perf's build-id cache (default: ~/.debug)", 0},
    {"debug-dir", KEY_DEBUG_DIR, "DIR", 0, "Also look for debug files in DIR; repeatable", 0},
    {"kallsyms", KEY_KALLSYMS, "FILE", 0, "The recorded kernel's symbols", 0},
    {"vmlinux", 'k', "FILE", 0, "The recorded kernel's ELF file", 0},
    {"debuginfod", KEY_DEBUGINFOD, NULL, 0,
     "Also ask the servers in DEBUGINFOD_URLS; nothing else uses the network", 0},
    {0},
};

unsigned parse_choice(struct argp_state *state, const char *option, const char *choices,
                      const char *argument)
{
    const char *choice = choices;
    for (unsigned index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        if (strlen(argument) == length && strncmp(choice, argument, length) == 0)
            return index;
        choice += length + (choice[length] == '|');
    }
    argp_error(state, "%s takes %s, not '%s'", option, choices, argument);
    return 0;
}

uint64_t parse_number(struct argp_state *state, const char *option, uint64_t least, uint64_t most,
                      const char *argument)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(argument, &end, 10);
    if (!isdigit((unsigned char)argument[0]) || *end)
        argp_error(state, "%s takes a whole number, not '%s'", option, argument);
    else if (errno || number < least || number > most)
        argp_error(state, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                   option, least, most, argument);
    return number;
}

size_t parse_top(struct argp_state *state, const char *argument)
{
    return (size_t)parse_number(state, "--top", 0, UINT32_MAX, argument) ?: SIZE_MAX;
}

double parse_percent(struct argp_state *state, const char *option, const char *argument)
{
    double value;
    if (!rules_parse_number(argument, 100, &value))
        argp_error(state, "%s takes a number from 0 to 100, such as 2.5, not '%s'", option,
                   argument);
    return value;
}

/* A mistyped path would otherwise only show as missing names. */
static const char *existing(struct argp_state *state, const char *option, const char *path,
                            bool is_folder)
{
    struct stat status;
    if (stat(path, &status) != 0)
        argp_error(state, "%s %s: %s", option, path, strerror(errno));
    else if (S_ISDIR(status.st_mode) != is_folder)
        argp_error(state, "%s %s: it must be a %s", option, path, is_folder ? "folder" : "file");
    return path;
}

static error_t parse_search_option(int key, const char *argument, struct argp_state *state)
{
    struct common_options *options = state->input;
    struct search_options *search = &options->session.search;
    switch (key) {
    case KEY_SYMFS:
        search->symfs = existing(state, "--symfs", argument, true);
        return 0;
    case KEY_BUILDID_DIR:
        /* perf creates it only when it has something to keep. */
        search->buildid_dir = access(argument, F_OK) != 0 && errno == ENOENT
                                  ? argument
                                  : existing(state, "--buildid-dir", argument, true);
        return 0;
    case KEY_DEBUG_DIR:
        array_push(&options->debug_dirs, existing(state, "--debug-dir", argument, true));
        search->debug_dirs = options->debug_dirs.items;
        search->debug_dir_count = options->debug_dirs.count;
        return 0;
    case KEY_KALLSYMS:
        search->kallsyms = existing(state, "--kallsyms", argument, false);
        array_push(&options->other_inputs, argument);
        return 0;
    case 'k':
        search->vmlinux = existing(state, "--vmlinux", argument, false);
        array_push(&options->other_inputs, argument);
        return 0;
    case KEY_DEBUGINFOD:
        search->debuginfod = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_filter_option(int key, const char *argument, struct argp_state *state)
{
    struct filter *filter = &((struct common_options *)state->input)->session.filter;
    struct error error;
    switch (key) {
    case 'e':
        filter_add_event(filter, argument);
        return 0;
    case 'c':
        filter_add_names(&filter->comms, argument);
        return 0;
    case 'C':
        if (!filter_add_cpus(filter, argument, &error))
            argp_error(state, "--cpu: %s", error.message);
        return 0;
    case KEY_DESCENDANTS:
        filter->keeps_descendants = true;
        return 0;
    case ARGP_KEY_END:
        if (filter->keeps_descendants && !filter->pids.count)
            argp_error(state, "--descendants needs --pid");
        return 0;
    case KEY_PID:
    case KEY_TID:
        if (!filter_add_ids(key == KEY_PID ? &filter->pids : &filter->tids, argument, &error))
            argp_error(state, "%s: %s", key == KEY_PID ? "--pid" : "--tid", error.message);
        return 0;
    case KEY_TIME:
        if (!filter_add_times(filter, argument, &error))
            argp_error(state, "--time: %s", error.message);
        return 0;
    default:
        return parse_search_option(key, argument, state);
    }
}

static error_t parse_common_option(int key, char *argument, struct argp_state *state)
{
    struct common_options *options = state->input;
    struct session_options *session = &options->session;
    switch (key) {
    case 'i':
    case ARGP_KEY_ARG:
        array_push(&options->inputs, argument);
        return 0;
    case ARGP_KEY_SUCCESS:
        options->has_default_input |= options->inputs.count == 0;
        if (options->inputs.count == 0)
            array_push(&options->inputs, "perf.data");
        return 0;
    case 'o':
        options->output = argument;
        return 0;
    case 'q':
        options->quiet = true;
        return 0;
    case 'j':
        session->threads = (unsigned)parse_number(state, "-j", 1, MAX_THREADS, argument);
        return 0;
    case KEY_NO_INLINE:
        session->naming.inlines = false;
        return 0;
    case KEY_NO_KERNEL:
        session->drops_kernel_frames = true;
        return 0;
    case KEY_LINES:
        session->naming.lines = true;
        return 0;
    case KEY_WEIGHT:
        session->weight_field =
            starts_with(argument, FIELD_PREFIX) ? argument + strlen(FIELD_PREFIX) : NULL;
        options->counts_samples =
            !session->weight_field && parse_choice(state, "--weight", WEIGHTS, argument);
        return 0;
    case KEY_STACK_LIMIT:
        session->stack_limit = (uint32_t)parse_number(state, "--stack-limit", 0, 1 << 30, argument);
        return 0;
    case KEY_ROOT:
        session->root = parse_choice(state, "--root", ROOTS, argument);
        session->keeps_cpus = session->root == ROOT_CPU;
        return 0;
    case KEY_STITCH:
        session->stitch = true;
        return 0;
    default:
        return parse_filter_option(key, argument, state);
    }
}

static void warn(void *progress, const struct error *warning)
{
    progress_clear(progress);
    report(warning);
}

/* Gives each of the two parsers its input. */
/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t share_inputs(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    memcpy(state->child_inputs, state->input, 2 * sizeof(void *));
    return 0;
}

bool try_parse_arguments(const struct argp *own, void *own_input, struct common_options *common,
                         int argc, char **argv, struct error *error)
{
    *common = (struct common_options){
        .session = {.naming.inlines = true, .threads = usable_cores(), .stack_limit = UINT32_MAX},
    };
    const struct argp shared = {.options = common_option_list, .parser = parse_common_option};
    const struct argp_child children[] = {{.argp = own}, {.argp = &shared}, {0}};
    const struct argp both = {.parser = share_inputs, .children = children};
    if (!usage_parse(&both, (void *[]){own_input, common}, argc, argv, error))
        return false;

    ARRAY_FOREACH(input, &common->inputs)
        if (strcmp(*input, "-") == 0 && lseek(STDIN_FILENO, 0, SEEK_CUR) < 0)
            output_outlive_one_interrupt();
    common->session.progress = !common->quiet && isatty(STDERR_FILENO) ? progress_update : NULL;
    common->session.warn = common->quiet ? NULL : warn;
    common->session.progress_context = &common->progress;
    return true;
}

void parse_arguments(const struct argp *own, void *own_input, struct common_options *common,
                     int argc, char **argv)
{
    struct error error;
    if (try_parse_arguments(own, own_input, common, argc, argv, &error) &&
        may_overwrite(common, "-o", common->output, &error))
        return;
    usage_report(argv[0], &error);
    exit(EXIT_UNUSABLE);
}

void common_options_free(struct common_options *options)
{
    filter_free(&options->session.filter);
    array_free(&options->inputs);
    array_free(&options->other_inputs);
    array_free(&options->debug_dirs);
}

struct text list_given_options(const struct common_options *options, unsigned wanted)
{
    const struct session_options *session = &options->session;
    const struct {
        const char *name;
        enum optional_option kind;
        bool is_given;
    } candidates[] = {
        {"--no-inline", OPTION_NO_INLINE, !session->naming.inlines},
        {"--no-kernel", OPTION_NO_KERNEL, session->drops_kernel_frames},
        {"--lines", OPTION_LINES, session->naming.lines},
        {"--weight samples", OPTION_WEIGHT_SAMPLES, options->counts_samples},
        {"--root", OPTION_ROOT, session->root != ROOT_COMM},
        {"--symfs", OPTIONS_OF_UNWINDING, session->search.symfs},
        {"--buildid-dir", OPTIONS_OF_UNWINDING, session->search.buildid_dir},
        {"--debug-dir", OPTIONS_OF_UNWINDING, session->search.debug_dir_count},
        {"--kallsyms", OPTIONS_OF_UNWINDING, session->search.kallsyms},
        {"--vmlinux", OPTIONS_OF_UNWINDING, session->search.vmlinux},
        {"--debuginfod", OPTIONS_OF_UNWINDING, session->search.debuginfod},
        {"--stack-limit", OPTIONS_OF_UNWINDING, session->stack_limit != UINT32_MAX},
        {"--stitch", OPTIONS_OF_UNWINDING, session->stitch},
        {"--weight field", OPTIONS_OF_UNWINDING, session->weight_field},
    };
    struct text given = {0};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i].is_given && candidates[i].kind & wanted)
            text_printf(&given, "%s%s", given.count ? ", " : "", candidates[i].name);
    return given;
}

void warn_of_unused(const struct common_options *options, unsigned unused)
{
    struct text given = list_given_options(options, unused);
    if (given.count && !options->quiet) {
        struct error warning;
        fail(&warning, "%s cannot change this output", text_string(&given));
        report(&warning);
    }
    array_free(&given);
}
