/* Why a walk ended, and how each of its steps was made. The names are part of the interface. */
#pragma once

#include <stdbool.h>

enum outcome {
    OUTCOME_COMPLETE,
    OUTCOME_KERNEL_ONLY,
    OUTCOME_RECORDED_CHAIN,
    OUTCOME_STITCHED, /* was cut, and completed from other samples */
    /* The rest are truncations. */
    OUTCOME_STACK_LIMIT,
    OUTCOME_STACK_UNREADABLE,
    OUTCOME_BELOW_STACK,
    OUTCOME_OTHER_STACK,
    OUTCOME_MISSING_FILE,
    OUTCOME_FILE_MISMATCH,
    OUTCOME_NO_UNWIND_INFO,
    OUTCOME_BAD_UNWIND_INFO,
    OUTCOME_UNKNOWN_REGISTER,
    OUTCOME_UNMAPPED_PC,
    OUTCOME_SKID,
    OUTCOME_COUNT,
};

enum method {
    METHOD_CFI,
    METHOD_EXCEPTION_TABLE,
    METHOD_CODE_ANALYSIS,
    METHOD_FRAME_POINTER,
    METHOD_STUB,
    METHOD_SIGNAL,
    METHOD_COUNT,
};

static inline bool outcome_is_truncation(enum outcome outcome)
{
    return outcome >= OUTCOME_STACK_LIMIT;
}

/* "stack-limit" */
const char *outcome_name(enum outcome outcome);
/* A few plain words on what it means. */
const char *outcome_meaning(enum outcome outcome);
bool outcome_from_name(const char *name, enum outcome *outcome);
const char *method_name(enum method method);
