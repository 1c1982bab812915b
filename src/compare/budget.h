/* How much of a run the functions that match a budget's pattern take. */
#pragma once

#include "compare/rules.h"
#include "compare/run.h"

struct budget_use {
    /* Weights. A cut stack without a match may have had one in its lost frames. */
    uint64_t at_least, at_most;
    size_t functions;     /* distinct names that match */
    const char *heaviest; /* of those; the profile owns it */
    bool matches_command;
};

/* Adds the run to `use`. The names in it are those of the run with the most matches. */
void budget_measure(const struct budget *budget, const struct measured_run *run,
                    struct budget_use *use);
