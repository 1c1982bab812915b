#include "cli/command.h"
#include "cli/output.h"

#include <argp.h>

const char *argp_program_version = "perf-unwind " PERF_UNWIND_VERSION;

int main(int argc, char **argv)
{
    argp_err_exit_status = EXIT_UNUSABLE;
    output_guard_standard_streams();
    output_handle_signals();
    const struct command *command = argc > 1 ? command_named(argv[1]) : NULL;
    if (!command)
        return (int)run_stacks(argc, argv);
    char title[32];
    snprintf(title, sizeof title, "perf-unwind %s", command->name);
    argv[1] = title;
    return (int)command->run(argc - 1, argv + 1);
}
