#include "report/shares.h"

#include "base/numbers.h"
#include "report/json.h"

enum {
    VERSION = 1,
};

static json_t *report_of(const struct measured_run *run, const char *view)
{
    const struct profile *profile = run->profile;
    return json_pack("{s:i, s:s, s:s?, s:o?, s:o, s:o}", "version", VERSION, "view", view, "event",
                     profile->event ? profile_string(profile, profile->event) : NULL, "samples",
                     profile->has_sample_counts ? count_to_json(run->samples) : NULL, "weight",
                     count_to_json(run->weight), "cut_weight", count_to_json(run->cut_weight));
}

/* As the members NAME and NAME_percent. */
static void set_weight(json_t *object, const char *name, uint64_t weight, uint64_t whole)
{
    char share[32];
    snprintf(share, sizeof share, "%s_percent", name);
    json_object_set_new(object, name, count_to_json(weight));
    json_object_set_new(object, share, json_real(percent(weight, whole)));
}

static const char *known_string(const struct profile *profile, string_id id)
{
    return id ? profile_string(profile, id) : NULL;
}

static json_t *known_id(int32_t id)
{
    return id == -1 ? NULL : json_integer(id);
}

static json_t *row_to_json(const struct measured_run *run, enum ranking_key key,
                           const struct rank *row)
{
    const struct profile *profile = run->profile;
    const struct rank_subject *subject = &row->subject;
    json_t *object = json_pack(
        "{s:s*, s:s*, s:s*, s:o*, s:s*, s:o*, s:o*, s:o*}", "function",
        known_string(profile, subject->function), "library",
        known_string(profile, subject->library), "file", known_string(profile, subject->file),
        "line", subject->file ? json_integer(subject->line) : NULL, "comm",
        known_string(profile, subject->thread.comm), "pid", known_id(subject->thread.pid), "tid",
        known_id(subject->thread.tid), "cpu", known_id(subject->thread.cpu));
    if (subject->function)
        json_object_set_new(object, "inlined", json_boolean(!row->is_ever_real));
    set_weight(object, "self", row->self, run->weight);
    if (ranks_code(key)) {
        set_weight(object, "inclusive", row->inclusive, run->weight);
        set_weight(object, "hidden", row->hidden, run->weight);
    }
    return object;
}

void ranking_write_json(const struct measured_run *run, struct ranking *ranking, size_t top,
                        FILE *out)
{
    json_t *report = report_of(run, ranking_key_name(ranking->key));
    json_t *rows = json_array();
    for (size_t i = 0; i < MIN(top, ranking->rows.count); i++)
        json_array_append_new(rows, row_to_json(run, ranking->key, &ranking->rows.items[i]));
    json_object_set_new(report, "rows", rows);
    write_json_report(report, out);
}

/* Adds the tree to `trees`. */
static void add_tree(const struct measured_run *run, const struct relatives_report *report,
                     const struct relatives *relatives, json_t *trees)
{
    ARRAY(json_t *) lists = {0}; /* by depth, the one that takes the next branch */
    array_push(&lists, trees);
    ARRAY_FOREACH(branch, &relatives->branches) {
        json_t *object = json_pack("{s:s}", branch->is_marker ? "truncated" : "function",
                                   report->tree->names.items[branch->name]);
        set_weight(object, "weight", branch->weight, run->weight);
        if (branch->depth == 0)
            set_weight(object, "hidden", relatives->hidden, run->weight);
        if (branch->repeats)
            json_object_set_new(object, "recursion", json_true());
        lists.count = branch->depth + 1;
        json_array_append_new(*array_last(&lists), object);
        array_push(&lists, json_array());
        json_object_set_new(object, relation_name(report->relation), *array_last(&lists));
    }
    array_free(&lists);
}

void relatives_write_json(const struct measured_run *run, const struct relatives_report *report,
                          FILE *out)
{
    json_t *whole = report_of(run, relation_name(report->relation));
    json_t *trees = json_array();
    ARRAY_FOREACH(relatives, &report->functions)
        add_tree(run, report, relatives, trees);
    json_object_set_new(whole, "trees", trees);
    write_json_report(whole, out);
}
