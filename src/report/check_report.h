/* The results of a check, one for each input or pool of inputs, in each of their forms. */
#pragma once

#include "compare/check.h"

#include <stdio.h>

struct check_report {
    struct check_result *items;
    size_t count, capacity;
    size_t baselines, inputs; /* the numbers of files; pooled inputs share one result */
};

void check_write_text(const struct check_report *report, FILE *out);
void check_write_json(const struct check_report *report, FILE *out);
void check_write_junit(const struct check_report *report, FILE *out);
void check_write_markdown(const struct check_report *report, FILE *out);
