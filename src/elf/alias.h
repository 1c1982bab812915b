/* Chooses, among the names of one function, the one that people know. */
#pragma once

#include <stdbool.h>

struct alias {
    const char *name; /* perhaps with a version: "free@@GLIBC_2.2.5" */
    bool is_typed;    /* declared a function, not just a label */
    bool is_indirect; /* an ifunc: the public name of the function that its resolver picks */
    bool is_exported;
    bool is_weak;
    bool is_obsolete; /* kept only for programs linked against an older version */
};

/* The choice does not depend on the order in which the aliases are met. */
bool alias_is_better(const struct alias *alias, const struct alias *other);
