#include "cases.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    OWN_CODE_ROUNDS = 3
};

static volatile long lifetime_events;

__attribute__((constructor)) static void before_main(void)
{
    lifetime_events += opaque(1);
}

__attribute__((destructor)) static void after_main(void)
{
    lifetime_events += opaque(1);
}

static void at_exit(void)
{
    lifetime_events += opaque(1);
}

SEPARATE static void require(bool passed, const char *group)
{
    if (!passed) {
        fprintf(stderr, "wrong result in: %s\n", group);
        exit(EXIT_FAILURE);
    }
}

SEPARATE static bool run_own_code(void)
{
    return run_frames() && run_control_flow();
}

int main(__attribute__((unused)) int argument_count, __attribute__((unused)) char **arguments)
{
    require(atexit(at_exit) == 0 && lifetime_events == 1, "constructor");
    /* Libraries are the same in every build; the rounds give the build's own code its weight. */
    for (int round = 0; round < OWN_CODE_ROUNDS; round++)
        require(run_own_code(), "own code");
    require(run_interrupted(run_own_code), "interrupted code");
    require(run_assembly(), "assembly");
    require(run_libraries(), "libraries");
    require(run_signals(), "signals");
    require(run_jumps(), "jumps");
    require(run_tasks(), "tasks");
#ifdef WITH_PLUGIN
    require(argument_count == 2 && run_plugin(arguments[1]), "plugin");
#endif
#ifdef WITH_EXCEPTIONS
    require(run_exceptions(), "exceptions");
#endif
    return EXIT_SUCCESS;
}
