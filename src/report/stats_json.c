#include "base/numbers.h"
#include "report/json.h"
#include "report/stats.h"
#include "stats/breakdown.h"

/* Overall counts name every outcome, so that a script can index them. */
static json_t *by_outcome(const uint64_t values[OUTCOME_COUNT], const uint64_t *only_where)
{
    json_t *object = json_object();
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (!only_where || only_where[outcome])
            json_object_set_new(object, outcome_name(outcome), count_to_json(values[outcome]));
    return object;
}

static json_t *groups_json(const struct profile *profile, enum grouping grouping)
{
    struct groups groups = break_down(profile, grouping);
    json_t *array = json_array();
    ARRAY_FOREACH(group, &groups)
        json_array_append_new(
            array, json_pack("{s:s, s:s*, s:o*, s:o*, s:o, s:o}", "name", group->name, "file",
                             group->file, "pid", group->pid < 0 ? NULL : json_integer(group->pid),
                             "tid", group->tid < 0 ? NULL : json_integer(group->tid), "outcomes",
                             by_outcome(group->samples, group->samples), "weights",
                             by_outcome(group->weights, group->samples)));
    array_free(&groups);
    return array;
}

static json_t *histogram_json(const uint64_t buckets[HISTOGRAM_BUCKETS])
{
    json_t *array = json_array();
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        if (buckets[i])
            json_array_append_new(array, json_pack("{s:i, s:o}", "up_to", 1 << i, "samples",
                                                   count_to_json(buckets[i])));
    return array;
}

static json_t *large_frames_json(const struct summary *summary)
{
    json_t *array = json_array();
    ARRAY_FOREACH(frame, &summary->large_frames)
        json_array_append_new(array, json_pack("{s:s, s:s, s:o, s:o, s:o}", "function",
                                               frame->function, "file", frame->file, "frame_size",
                                               count_to_json(frame->frame_size), "frames",
                                               count_to_json(frame->frames), "total_bytes",
                                               count_to_json(frame->total_bytes)));
    return array;
}

static json_t *files_json(const struct summary *summary)
{
    json_t *array = json_array();
    ARRAY_FOREACH(file, &summary->files) {
        json_t *places = json_array();
        for (const char *line = file->search_log; *line; line = strchr(line, '\n') + 1)
            json_array_append_new(places, json_stringn(line, strcspn(line, "\n")));
        json_array_append_new(
            array, json_pack("{s:s, s:s, s:s, s:o, s:o, s:o, s:o}", "path", file->path, "build_id",
                             file->build_id, "problem", troubled_file_problem(file), "cut",
                             by_outcome(file->cut, file->cut), "unnamed_samples",
                             count_to_json(file->unnamed_samples), "ambiguous_samples",
                             count_to_json(file->ambiguous_samples), "looked_at", places));
    }
    return array;
}

static json_t *other_events_json(const struct summary *summary)
{
    json_t *object = json_object();
    ARRAY_FOREACH(event, &summary->other_events)
        json_object_set_new(object, event->name, count_to_json(event->samples));
    return object;
}

static json_t *methods_json(const struct summary *summary)
{
    json_t *object = json_object();
    for (enum method method = 0; method < METHOD_COUNT; method++)
        json_object_set_new(object, method_name(method),
                            count_to_json(summary->counts.methods[method]));
    return object;
}

static json_t *size_or_null(const struct forecast *forecast, uint32_t size)
{
    return forecast->recorded_size ? count_to_json(size) : json_null();
}

void stats_write_json(const struct summary *summary, const struct profile *profile, FILE *out)
{
    const struct forecast *forecast = &summary->forecast;
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"version", json_integer(STATS_JSON_VERSION)},
        {"recording", json_string(summary->path)},
        {"damage", summary->damage ? json_string(summary->damage) : json_null()},
        {"jit_problem", summary->jit_problem ? json_string(summary->jit_problem) : json_null()},
        {"sample_records", count_to_json(summary->sample_records)},
        {"outcomes", by_outcome(summary->counts.outcomes_of_all_events, NULL)},
        {"lost_samples", count_to_json(summary->lost_samples)},
        {"throttled_samples", count_to_json(summary->throttled_samples)},
        {"event", json_string(summary->event)},
        {"other_events", other_events_json(summary)},
        {"allows_off_cpu", json_boolean(summary->allows_off_cpu)},
        {"allows_wall", json_boolean(summary->allows_wall)},
        {"samples", count_to_json(summary->counts.samples)},
        {"weight", count_to_json(summary->counts.weight)},
        {"unsampled_weight", count_to_json(summary->counts.unsampled_weight)},
        {"complete_percent", json_real(percent(summary->counts.outcomes[OUTCOME_COMPLETE],
                                               unwindable_count(summary->counts.outcomes)))},
        {"event_outcomes", by_outcome(summary->counts.outcomes, NULL)},
        {"event_weights", by_outcome(summary->counts.outcome_weights, NULL)},
        {"examples", by_outcome(summary->counts.examples, summary->counts.outcomes)},
        {"recorded_stack_size", size_or_null(forecast, forecast->recorded_size)},
        {"recommended_stack_size", size_or_null(forecast, forecast->recommended.stack_size)},
        {"forecast", forecast_to_json(forecast)},
        {"advice", advice_to_json(summary, summary->advice.count)},
        {"methods", methods_json(summary)},
        {"depth_histogram", histogram_json(summary->counts.depths)},
        {"stack_use_histogram", histogram_json(summary->counts.stack_use)},
        {"large_frames", large_frames_json(summary)},
        {"files", files_json(summary)},
        {"by_process", groups_json(profile, GROUP_BY_PROCESS)},
        {"by_thread", groups_json(profile, GROUP_BY_THREAD)},
        {"by_file", groups_json(profile, GROUP_BY_FILE)},
        {"by_function", groups_json(profile, GROUP_BY_FUNCTION)},
    };
    json_t *root = json_object();
    for (size_t i = 0; i < COUNT_OF(members); i++)
        json_object_set_new(root, members[i].key, members[i].value);
    json_dumpf(root, out, JSON_REAL_PRECISION(6));
    fputc('\n', out);
    json_decref(root);
}
