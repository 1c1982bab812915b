/* A diff as text, Markdown or JSON. The reports of a check use the parts for its regressions. */
#pragma once

#include "compare/diff.h"
#include "report/json.h"

void diff_write_text(const struct diff *diff, FILE *out);
void diff_write_markdown(const struct diff *diff, FILE *out);
void diff_write_json(const struct diff *diff, FILE *out);

void diff_rows_write_text(const struct diff *diff, const struct diff_rows *rows, const char *indent,
                          FILE *out);
void diff_rows_write_markdown(const struct diff *diff, const struct diff_rows *rows, FILE *out);
void diff_notes_write_markdown(const struct diff *diff, FILE *out);

/* These return new references. */
json_t *diff_to_json(const struct diff *diff);
json_t *diff_rows_to_json(const struct diff_rows *rows);
json_t *diff_notes_to_json(const struct diff *diff);
