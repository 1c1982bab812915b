/* What a call does, as far as the called code shows. */
#pragma once

#include "arch/arch.h"

enum returning {
    RETURNS_PERHAPS,
    RETURNS_SURELY,
    RETURNS_NEVER,
};

struct callee {
    enum returning returning;
    int64_t popped; /* bytes of arguments that it takes off the stack */
    register_set clobbered;
};

/* `target` is 0 for an indirect call. `depth` is that of the explorer that asks. */
struct callee describe_callee(const struct code_view *code, uint64_t target, unsigned depth);
