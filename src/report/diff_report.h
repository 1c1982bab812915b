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

void diff_put_json(struct json_writer *writer, const char *key, const struct diff *diff);
void diff_rows_put_json(struct json_writer *writer, const char *key, const struct diff_rows *rows);
void diff_notes_put_json(struct json_writer *writer, const char *key, const struct diff *diff);
