/* The hand-written functions of Go's runtime, whose CFI treats them as ordinary ones. */
#pragma once

enum go_role {
    GO_ORDINARY,
    GO_ROOT,
    GO_CLONE,    /* only the new thread makes calls in it */
    GO_SWITCHES, /* it sets sp, as a rule to another stack */
    GO_INJECTED, /* a signal handler made it look called, from any instruction */
};

/* `name` may be NULL. */
enum go_role go_role_of(const char *name);
