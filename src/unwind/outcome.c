#include "unwind/outcome.h"

#include <string.h>

static const struct {
    const char *name, *meaning;
} outcomes[OUTCOME_COUNT] = {
    [OUTCOME_COMPLETE] = {"complete", "reached the outermost frame"},
    [OUTCOME_KERNEL_ONLY] = {"kernel-only", "the sample has no user state"},
    [OUTCOME_RECORDED_CHAIN] = {"recorded-chain", "no stack dump; the chain is the sample's own"},
    [OUTCOME_STITCHED] = {"stitched", "cut, then completed from other samples"},
    [OUTCOME_STACK_LIMIT] = {"stack-limit", "the stack is deeper than the dump"},
    [OUTCOME_STACK_UNREADABLE] = {"stack-unreadable", "the kernel could not copy the whole dump"},
    [OUTCOME_BELOW_STACK] = {"below-stack", "a needed value lies in the red zone, under sp"},
    [OUTCOME_OTHER_STACK] = {"other-stack", "the caller lives on another stack"},
    [OUTCOME_MISSING_FILE] = {"missing-file", "a mapped file was not found"},
    [OUTCOME_FILE_MISMATCH] = {"file-mismatch", "the file found is another build"},
    [OUTCOME_NO_UNWIND_INFO] = {"no-unwind-info", "this code has no unwind information"},
    [OUTCOME_BAD_UNWIND_INFO] = {"bad-unwind-info", "the unwind data is malformed or wrong"},
    [OUTCOME_UNKNOWN_REGISTER] = {"unknown-register", "a needed register's value is not known"},
    [OUTCOME_UNMAPPED_PC] = {"unmapped-pc", "the pc lies in no executable mapping"},
    [OUTCOME_SKID] = {"skid", "a precise event's pc does not belong to the recorded stack"},
};

const char *outcome_name(enum outcome outcome)
{
    return outcomes[outcome].name;
}

const char *outcome_meaning(enum outcome outcome)
{
    return outcomes[outcome].meaning;
}

bool outcome_from_name(const char *name, enum outcome *outcome)
{
    for (enum outcome candidate = 0; candidate < OUTCOME_COUNT; candidate++) {
        if (strcmp(name, outcomes[candidate].name) == 0) {
            *outcome = candidate;
            return true;
        }
    }
    return false;
}

const char *method_name(enum method method)
{
    static const char *const names[METHOD_COUNT] = {
        [METHOD_CFI] = "cfi",
        [METHOD_EXCEPTION_TABLE] = "exception-table",
        [METHOD_CODE_ANALYSIS] = "code-analysis",
        [METHOD_FRAME_POINTER] = "frame-pointer",
        [METHOD_STUB] = "stub",
        [METHOD_SIGNAL] = "signal",
    };
    return names[method];
}
