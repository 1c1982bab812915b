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

static json_t *change_to_json(const struct change *change)
{
    double size = change_size(change);
    return json_pack("{s:f, s:f, s:f, s:f, s:f, s:s}", "base", change->base, "new", change->now,
                     "change", size, "lower", size - change->margin, "upper", size + change->margin,
                     "finding", finding_name(change->finding));
}

static json_t *path_to_json(const struct diff_row *row)
{
    json_t *functions = json_array();
    for (size_t i = 0; i < row->path_length; i++)
        json_array_append_new(functions, json_string(row->path[i]));
    return json_pack("{s:o, s:b, s:f}", "functions", functions, "reaches_root",
                     row->path_reaches_root, "percent_of_change", 100 * row->path_carries);
}

static json_t *row_to_json(const struct diff_row *row)
{
    json_t *entry =
        json_pack("{s:s, s:s}", "name", row->function, "measure", measure_name(row->measure));
    json_object_update_new(entry, change_to_json(&row->change));
    if (row->is_hot_spot)
        json_object_set_new(entry, "hot_spot", json_true());
    if (row->partner)
        json_object_set_new(entry, "partner", json_string(row->partner));
    if (row->path_length)
        json_object_set_new(entry, "path", path_to_json(row));
    return entry;
}

json_t *diff_rows_to_json(const struct diff_rows *rows)
{
    json_t *list = json_array();
    ARRAY_FOREACH(row, rows)
        json_array_append_new(list, row_to_json(row));
    return list;
}

json_t *diff_notes_to_json(const struct diff *diff)
{
    json_t *notes = json_array();
    ARRAY_FOREACH(note, &diff->notes)
        json_array_append_new(notes, json_string(*note));
    return notes;
}

static json_t *input_to_json(const struct diff_input *input)
{
    return json_pack("{s:s, s:o, s:b, s:o, s:f, s:b}", "path", input->path, "samples",
                     count_to_json(input->samples), "samples_are_inferred",
                     input->samples_are_inferred, "weight", count_to_json(input->weight),
                     "truncated_percent", input->cut_percent, "truncated_is_lower_bound",
                     input->may_hide_cuts);
}

/* NULL if the report's member of this name is no list of changes. */
static const struct diff_rows *rows_named(const struct diff *diff, const char *name)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        if (strcmp(name, measure_name(measure)) == 0)
            return &diff->ranked[measure];
    if (strcmp(name, "added") == 0)
        return &diff->added;
    return strcmp(name, "vanished") == 0 ? &diff->vanished : NULL;
}

/* The report with null for each list of changes. */
static json_t *outline_to_json(const struct diff *diff)
{
    json_t *baselines = json_array();
    for (size_t i = 0; i + 1 < diff->inputs.count; i++)
        json_array_append_new(baselines, input_to_json(&diff->inputs.items[i]));
    return json_pack("{s:i, s:s, s:s, s:o, s:o, s:o?, s:n, s:n, s:n, s:n, s:o}", "version",
                     SCHEMA_VERSION, "unit", unit_name(diff->unit), "weight_unit",
                     unit_name(diff->weight_unit), "baselines", baselines, "new",
                     input_to_json(array_last(&diff->inputs)), "total",
                     diff->has_total ? change_to_json(&diff->total) : NULL, "self", "inclusive",
                     "added", "vanished", "notes", diff_notes_to_json(diff));
}

json_t *diff_to_json(const struct diff *diff)
{
    json_t *report = outline_to_json(diff);
    for (void *member = json_object_iter(report); member;
         member = json_object_iter_next(report, member)) {
        const struct diff_rows *rows = rows_named(diff, json_object_iter_key(member));
        if (rows)
            json_object_iter_set_new(report, member, diff_rows_to_json(rows));
    }
    return report;
}

static void write_rows(const struct diff_rows *rows, FILE *out)
{
    fputc('[', out);
    ARRAY_FOREACH(row, rows) {
        fputs(row == rows->items ? "\n    " : ",\n    ", out);
        write_json_part(row_to_json(row), 2, out);
    }
    fputs(rows->count ? "\n  ]" : "]", out);
}

/* A row at a time, since a row takes over a kilobyte as JSON values. */
void diff_write_json(const struct diff *diff, FILE *out)
{
    json_t *report = outline_to_json(diff);
    const char *separator = "{";
    const char *name;
    json_t *value;
    json_object_foreach(report, name, value)
    {
        fprintf(out, "%s\n  \"%s\": ", separator, name);
        separator = ",";
        const struct diff_rows *rows = rows_named(diff, name);
        if (rows)
            write_rows(rows, out);
        else
            write_json_part(json_incref(value), 1, out);
    }
    fputs("\n}\n", out);
    json_decref(report);
}
