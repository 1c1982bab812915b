/* The output of `perf-unwind report`: a ranking, or the relatives of some functions. */
#pragma once

#include "compare/run.h"
#include "profile/ranking.h"
#include "profile/relatives.h"

#include <stdio.h>

#define RANKING_KEYS "function|library|thread|process|cpu|line" /* in the order of the enum */

struct relatives_report {
    const struct call_tree *tree;
    enum relation relation;
    ARRAY(struct relatives) functions;
    size_t matches; /* with those that are left out */
};

/* These write the first `top` rows, and may sort the ranking anew. */
void ranking_write_text(const struct measured_run *run, struct ranking *ranking, size_t top,
                        FILE *out);
void ranking_write_json(const struct measured_run *run, struct ranking *ranking, size_t top,
                        FILE *out);

void relatives_write_text(const struct measured_run *run, const struct relatives_report *report,
                          FILE *out);
void relatives_write_json(const struct measured_run *run, const struct relatives_report *report,
                          FILE *out);

static inline const char *ranking_key_name(enum ranking_key key)
{
    static const char *const names[] = {"function", "library", "thread", "process", "cpu", "line"};
    return names[key];
}

static inline const char *relation_name(enum relation relation)
{
    return relation == CALLERS ? "callers" : "callees";
}
