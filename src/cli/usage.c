#include "cli/usage.h"

#include "base/numbers.h"
#include "base/text.h"
#include "cli/output.h"

struct capture {
    FILE *stream;
    char *text; /* valid once the stream is closed */
    size_t size;
};

struct parse {
    void *input;
    struct capture help, complaints;
    int stopped_at; /* the argument after an unknown option; 0 if there was none */
};

static void start_capture(struct capture *capture)
{
    capture->stream = open_memstream(&capture->text, &capture->size);
    if (!capture->stream)
        out_of_memory();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t watch(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    struct parse *parse = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = parse->input;
        state->out_stream = parse->help.stream;
    } else if (key == ARGP_KEY_ERROR) {
        /* Within a cluster of short options, `next` has not moved on. */
        parse->stopped_at = MAX(state->next, 2);
    }
    return ARGP_ERR_UNKNOWN;
}

static void parse_all(const struct argp *parser, struct parse *parse, int argc, char **argv)
{
    const struct argp_child children[] = {{.argp = parser}, {0}};
    const struct argp watcher = {.parser = watch, .children = children};
    /* getopt prints its own complaints, and knows no other stream. */
    FILE *terminal = stderr;
    stderr = parse->complaints.stream;
    for (int skipped = 0; skipped < argc; skipped += parse->stopped_at - 1) {
        char *displaced = argv[skipped];
        argv[skipped] = argv[0];
        parse->stopped_at = 0;
        argp_parse(&watcher, argc - skipped, argv + skipped, ARGP_NO_EXIT | ARGP_IN_ORDER, NULL,
                   parse);
        argv[skipped] = displaced;
        if (!parse->stopped_at)
            break;
    }
    stderr = terminal;
}

/* argp writes "TITLE: PROBLEM", and then a line about --help. */
static bool fail_with_first(const char *complaints, struct error *error)
{
    const char *after_title = strstr(complaints, ": ");
    const char *problem = after_title ? after_title + 2 : complaints;
    const char *end = strstr(problem, "\nTry `") ?: problem + strcspn(problem, "\n");
    return fail(error, "%.*s", (int)(end - problem), problem);
}

bool usage_parse(const struct argp *parser, void *input, int argc, char **argv, struct error *error)
{
    struct parse parse = {.input = input};
    start_capture(&parse.help);
    start_capture(&parse.complaints);
    parse_all(parser, &parse, argc, argv);
    fclose(parse.help.stream);
    fclose(parse.complaints.stream);
    if (parse.help.size) {
        struct output output;
        output_open(&output, NULL);
        fputs(parse.help.text, output.file);
        quick_exit((int)output_close(&output, EXIT_DONE));
    }
    bool is_good = !parse.complaints.size || fail_with_first(parse.complaints.text, error);
    free(parse.help.text);
    free(parse.complaints.text);
    return is_good;
}

void usage_report(const char *title, const struct error *error)
{
    report(error);
    fprintf(stderr, "Try `%s --help' for more information.\n", last_path_part(title));
}
