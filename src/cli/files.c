#include "cli/input.h"
#include "cli/output.h"
#include "session/mapped_files.h"

#include <ctype.h>

struct files_command {
    struct common_options common;
    bool ends_with_nul;
};

static const struct argp_option option_list[] = {
    {"null", '0', NULL, 0, "End each path with a NUL, for tar --null and rsync --from0", 1},
    {0},
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp sets the type */
static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    struct files_command *command = state->input;
    const struct filter *filter = &command->common.session.filter;
    switch (key) {
    case '0':
        command->ends_with_nul = true;
        return 0;
    case ARGP_KEY_END:
        if (filter->event || filter->times.count)
            argp_error(state, "it lists the files of whole processes; choose those with --pid, "
                              "--tid or --comm");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static enum exit_status add_files(struct common_options *options, const char *path,
                                  struct interner *paths)
{
    if (refuses_saved_profile(path))
        return EXIT_UNUSABLE;
    struct error error;
    struct recording *recording = recording_open(path, &error);
    if (!recording)
        return finish_input(options, READ_FAILED, &error);
    list_mapped_files(recording, path, &options->session, paths);
    const struct error *damage = recording_damage(recording);
    enum exit_status status = finish_input(options, damage ? READ_DAMAGED : READ_WHOLE, damage);
    recording_close(recording);
    return status;
}

/*
 * A line break would have tar pack some other file, and an escape, in ASCII or among UTF-8's C1
 * controls, would reach the terminal. Other bytes pass, since a path need not be UTF-8.
 */
static bool fits_on_a_line(const char *path)
{
    for (const unsigned char *byte = (const unsigned char *)path; *byte; byte++)
        if (iscntrl(byte[0]) || (byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0))
            return false;
    return true;
}

static enum exit_status write_path(const struct files_command *command, const char *path, FILE *out)
{
    if (command->ends_with_nul || fits_on_a_line(path)) {
        fprintf(out, "%s%c", path, command->ends_with_nul ? '\0' : '\n');
        return EXIT_DONE;
    }
    struct error error;
    fail(&error, "%s: this path holds a control character; list it with -0", path);
    report(&error);
    return EXIT_UNUSABLE;
}

static enum exit_status write_files(void *context, FILE *out)
{
    struct files_command *command = context;
    struct interner paths = {0};
    enum exit_status status = EXIT_DONE;
    ARRAY_FOREACH(input, &command->common.inputs)
        status = worse_status(status, add_files(&command->common, *input, &paths));
    size_t count = interner_count(&paths);
    uint32_t *ranks = interner_ranks(&paths);
    const char **sorted = allocate(count, sizeof *sorted);
    for (uint32_t id = 0; id < count; id++)
        sorted[ranks[id]] = interned(&paths, id);
    for (size_t i = 0; i < count; i++)
        status = worse_status(status, write_path(command, sorted[i], out));
    free(sorted);
    free(ranks);
    interner_free(&paths);
    return status;
}

enum exit_status run_files(int argc, char **argv)
{
    static const struct argp parser = {
        .options = option_list,
        .parser = parse_option,
        .args_doc = "[RECORDING...]",
        .doc = "List the executable files that sampled processes mapped, for tar -T or rsync "
               "--files-from.",
    };
    struct files_command command = {0};
    parse_arguments(&parser, &command, &command.common, argc, argv);
    warn_of_unused(&command.common, ~0U);
    enum exit_status status = output_write(command.common.output, write_files, &command);
    common_options_free(&command.common);
    return status;
}
