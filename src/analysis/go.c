#include "analysis/go.h"

#include "base/text.h"

enum go_role go_role_of(const char *name)
{
    static const struct {
        const char *name;
        enum go_role role;
    } functions[] = {
        {"goexit", GO_ROOT},
        {"rt0_go", GO_ROOT},
        {"clone", GO_CLONE},
        {"asmcgocall", GO_SWITCHES},
        {"callCgoMmap", GO_SWITCHES},
        {"callCgoMunmap", GO_SWITCHES},
        {"callCgoSigaction", GO_SWITCHES},
        {"cgocallback", GO_SWITCHES},
        {"mcall", GO_SWITCHES},
        {"morestack", GO_SWITCHES},
        {"nanotime1", GO_SWITCHES},
        {"sigfwd", GO_SWITCHES},
        {"switchToCrashStack0", GO_SWITCHES},
        {"systemstack", GO_SWITCHES},
        {"vgetrandom1", GO_SWITCHES},
        {"walltime", GO_SWITCHES},
        {"asyncPreempt", GO_INJECTED},
        {"sigpanic", GO_INJECTED},
        {"sigpanic0", GO_INJECTED},
    };
    if (!name)
        return GO_ORDINARY;
    if (strcmp(name, "gogo") == 0 || strcmp(name, "time.now") == 0 ||
        strcmp(name, "time.now.abi0") == 0)
        return GO_SWITCHES;
    if (!starts_with(name, "runtime."))
        return GO_ORDINARY;
    name += strlen("runtime.");
    size_t length = strlen(name) - (ends_with(name, ".abi0") ? strlen(".abi0") : 0);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strncmp(name, functions[i].name, length) == 0 && !functions[i].name[length])
            return functions[i].role;
    }
    return GO_ORDINARY;
}
