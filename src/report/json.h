/* What the JSON reports and the HTML page's data have in common. */
#pragma once

#include "report/json_writer.h"
#include "stats/summary.h"

/* These return new references. */
json_t *count_to_json(uint64_t count);
json_t *forecast_to_json(const struct forecast *forecast); /* null without stack dumps */
/* The first `count` items. */
json_t *advice_to_json(const struct summary *summary, size_t count);

/* Indented and followed by a newline. Takes the reference. */
void write_json_report(json_t *report, FILE *out);
