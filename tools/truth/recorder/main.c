#include "perf_file.h"
#include "recorder.h"

#include <argp.h>
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    DEFAULT_STACK_BYTES = 32768
};
enum {
    OPTION_STACK_SIZE = 256,
    OPTION_EVERY,
    OPTION_INTERRUPT_EVERY,
    OPTION_SKID,
    OPTION_WITH_LOADER
};

struct arguments {
    const char *folder;
    struct recorder_options recorder;
};

static uint32_t parse_count(const struct argp_state *state, const char *text, uint32_t most)
{
    char *end;
    unsigned long count = strtoul(text, &end, 10);
    if (*end != '\0' || count == 0 || count > most)
        argp_error(state, "'%s' is not a number from 1 to %u", text, most);
    return (uint32_t)count;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    struct recorder_options *options = &arguments->recorder;
    switch (key) {
    case 'o':
        arguments->folder = value;
        return 0;
    case OPTION_STACK_SIZE:
        options->stack_size = (parse_count(state, value, MOST_STACK_BYTES) + 7) & ~UINT32_C(7);
        return 0;
    case OPTION_EVERY:
        options->sample_every = parse_count(state, value, UINT32_MAX);
        return 0;
    case OPTION_INTERRUPT_EVERY:
        options->interrupt_every = parse_count(state, value, UINT32_MAX);
        return 0;
    case OPTION_SKID:
        options->most_skid = parse_count(state, value, UINT32_MAX);
        return 0;
    case OPTION_WITH_LOADER:
        options->with_loader = true;
        return 0;
    case ARGP_KEY_ARG:
        options->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "name the program to record");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static struct arguments parse_arguments(int count, char **words)
{
    static const struct argp_option options[] = {
        {"output", 'o', "FOLDER", 0, "where to write (default: the current folder)", 0},
        {"stack-size", OPTION_STACK_SIZE, "BYTES", 0, "size of stack dumps (default: 32768)", 0},
        {"every", OPTION_EVERY, "N", 0, "sample every Nth instruction (default: 1)", 0},
        {"interrupt-every", OPTION_INTERRUPT_EVERY, "N", 0,
         "send SIGURG, which is ignored unless handled, at every Nth instruction", 0},
        {"skid", OPTION_SKID, "N", 0,
         "imitate a precise event: take the registers and the stack a random 1 to N instructions "
         "after the pc",
         0},
        {"with-loader", OPTION_WITH_LOADER, NULL, 0,
         "start in the dynamic loader, not at the program's entry point", 0},
        {0}};
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "PROGRAM [ARGUMENT...]",
        .doc = "Single-steps an x86-64 or i386 program, and writes perf.data, the true chain of "
               "each sample (truth.txt) and a build-id cache with the vdso (buildid)."};
    struct arguments arguments = {
        .folder = ".", .recorder = {.stack_size = DEFAULT_STACK_BYTES, .sample_every = 1}};
    argp_parse(&parser, count, words, ARGP_IN_ORDER, NULL, &arguments);
    return arguments;
}

static FILE *create_output(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "we");
    if (file == NULL)
        err(EXIT_FAILURE, "%s", path);
    return file;
}

static void close_output(FILE *file, const char *folder)
{
    if (ferror(file) || fclose(file) != 0)
        err(EXIT_FAILURE, "writing into %s", folder);
}

int main(int count, char **words)
{
    struct arguments arguments = parse_arguments(count, words);
    char cache[PATH_MAX];
    snprintf(cache, sizeof cache, "%s/buildid", arguments.folder);
    arguments.recorder.build_id_cache = cache;

    mkdir(arguments.folder, 0777); /* a failure shows when the files are created */
    FILE *perf_data = create_output(arguments.folder, "perf.data");
    FILE *true_chains = create_output(arguments.folder, "truth.txt");
    int status = record(&arguments.recorder, perf_data, true_chains);
    close_output(perf_data, arguments.folder);
    close_output(true_chains, arguments.folder);

    const char *program = arguments.recorder.command[0];
    if (WIFSIGNALED(status))
        errx(EXIT_FAILURE, "%s was ended by signal %d", program, WTERMSIG(status));
    if (WEXITSTATUS(status) != 0)
        errx(EXIT_FAILURE, "%s exited with status %d", program, WEXITSTATUS(status));
    return EXIT_SUCCESS;
}
