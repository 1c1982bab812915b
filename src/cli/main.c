#include "base/memory.h"
#include "cli/command.h"
#include "cli/output.h"

#include <argp.h>
#include <string.h>

const char *argp_program_version = "perf-unwind " PERF_UNWIND_VERSION;

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        enum exit_status (*run)(int argc, char **argv);
    } commands[] = {
        {"stats", run_stats},
        {"explain", run_explain},
        {"diff", run_diff},
        {"check", run_check},
    };
    argp_err_exit_status = EXIT_UNUSABLE;
    output_handle_signals();
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0) {
            char title[32];
            snprintf(title, sizeof title, "perf-unwind %s", commands[i].name);
            argv[1] = title;
            return (int)commands[i].run(argc - 1, argv + 1);
        }
    }
    return (int)run_stacks(argc, argv);
}
