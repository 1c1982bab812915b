#include "report/diff_report.h"

enum {
    SCHEMA_VERSION = 1,
};

static const char *unit_name(enum diff_unit unit)
{
    static const char *const names[] = {
        [UNIT_PERCENT] = "percent",
        [UNIT_NANOSECONDS] = "nanoseconds",
        [UNIT_SAMPLES] = "samples",
        [UNIT_EVENTS] = "events",
    };
    return names[unit];
}

static void put_change_members(struct json_writer *writer, const struct change *change)
{
    double size = change_size(change);
    json_put_real(writer, "base", change->base);
    json_put_real(writer, "new", change->now);
    json_put_real(writer, "change", size);
    json_put_real(writer, "lower", size - change->margin);
    json_put_real(writer, "upper", size + change->margin);
    json_put_string(writer, "finding", finding_name(change->finding));
}

static void put_strings(struct json_writer *writer, const char *key, const char *const *strings,
                        size_t count)
{
    json_open(writer, key, '[');
    for (size_t i = 0; i < count; i++)
        json_put_string(writer, NULL, strings[i]);
    json_close(writer, ']');
}

static void put_row(struct json_writer *writer, const struct diff_row *row)
{
    json_open(writer, NULL, '{');
    json_put_string(writer, "name", row->function);
    json_put_string(writer, "measure", measure_name(row->measure));
    put_change_members(writer, &row->change);
    if (row->is_hot_spot)
        json_put_bool(writer, "hot_spot", true);
    if (row->partner)
        json_put_string(writer, "partner", row->partner);
    if (row->path) {
        json_open(writer, "path", '{');
        put_strings(writer, "functions", row->path->functions, row->path->length);
        json_put_bool(writer, "reaches_root", row->path->reaches_root);
        json_put_real(writer, "percent_of_change", 100 * row->path->carries);
        json_close(writer, '}');
    }
    json_close(writer, '}');
}

void diff_rows_put_json(struct json_writer *writer, const char *key, const struct diff_rows *rows)
{
    json_open(writer, key, '[');
    ARRAY_FOREACH(row, rows)
        put_row(writer, row);
    json_close(writer, ']');
}

void diff_notes_put_json(struct json_writer *writer, const char *key, const struct diff *diff)
{
    put_strings(writer, key, diff->notes.items, diff->notes.count);
}

static void put_input(struct json_writer *writer, const char *key, const struct diff_input *input)
{
    json_open(writer, key, '{');
    json_put_string(writer, "path", input->path);
    json_put(writer, "samples", count_to_json(input->samples));
    json_put_bool(writer, "samples_are_inferred", input->samples_are_inferred);
    json_put(writer, "weight", count_to_json(input->weight));
    json_put_real(writer, "truncated_percent", input->cut_percent);
    json_put_bool(writer, "truncated_is_lower_bound", input->may_hide_cuts);
    json_close(writer, '}');
}

void diff_put_json(struct json_writer *writer, const char *key, const struct diff *diff)
{
    json_open(writer, key, '{');
    json_put(writer, "version", json_integer(SCHEMA_VERSION));
    json_put_string(writer, "unit", unit_name(diff->unit));
    json_put_string(writer, "weight_unit", unit_name(diff->weight_unit));
    json_open(writer, "baselines", '[');
    for (size_t i = 0; i + 1 < diff->inputs.count; i++)
        put_input(writer, NULL, &diff->inputs.items[i]);
    json_close(writer, ']');
    put_input(writer, "new", array_last(&diff->inputs));
    if (diff->has_total) {
        json_open(writer, "total", '{');
        put_change_members(writer, &diff->total);
        json_close(writer, '}');
    } else {
        json_put(writer, "total", json_null());
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        diff_rows_put_json(writer, measure_name(measure), &diff->ranked[measure]);
    diff_rows_put_json(writer, "added", &diff->added);
    diff_rows_put_json(writer, "vanished", &diff->vanished);
    diff_notes_put_json(writer, "notes", diff);
    json_close(writer, '}');
}

void diff_write_json(const struct diff *diff, FILE *out)
{
    diff_put_json(&(struct json_writer){.out = out, .style = STYLE_REPORT}, NULL, diff);
}
