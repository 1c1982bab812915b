#include "report/json.h"

json_t *count_to_json(uint64_t count)
{
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

static json_t *point_to_json(struct forecast_point point)
{
    return json_pack("{s:o, s:f, s:f, s:o}", "stack_size", count_to_json(point.stack_size),
                     "complete_percent", point.complete_percent, "least_complete_percent",
                     point.least_percent, "file_size", count_to_json(point.file_size));
}

json_t *forecast_to_json(const struct forecast *forecast)
{
    if (!forecast->recorded_size)
        return json_null();
    json_t *sizes = json_array();
    for (size_t i = 0; i < FORECAST_SIZES; i++)
        json_array_append_new(sizes, point_to_json(forecast->points[i]));
    return json_pack("{s:o, s:o, s:b, s:o}", "sizes", sizes, "recommended",
                     point_to_json(forecast->recommended), "lower_bound", forecast->is_lower_bound,
                     "too_deep", count_to_json(forecast->too_deep));
}

json_t *advice_to_json(const struct summary *summary, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++) {
        const struct advice *advice = &summary->advice.items[i];
        json_array_append_new(array, json_pack("{s:s, s:s?, s:s, s:o}", "text", advice->text,
                                               "command", advice->command, "wins",
                                               advice->gain == GAIN_STACKS ? "stacks" : "names",
                                               "samples", count_to_json(advice->samples)));
    }
    return array;
}

void write_json_report(json_t *report, FILE *out)
{
    json_put(&(struct json_writer){.out = out, .style = STYLE_REPORT}, NULL, report);
}
