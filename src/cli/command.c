#include "cli/command.h"

#include "base/memory.h"

#include <string.h>

const struct command *command_named(const char *name)
{
    static const struct command commands[] = {
        {"record", run_record}, {"report", run_report},   {"script", run_script},
        {"stats", run_stats},   {"explain", run_explain}, {"diff", run_diff},
        {"check", run_check},   {"files", run_files},
    };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    return NULL;
}
