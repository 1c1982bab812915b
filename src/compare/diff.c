#include "compare/diff.h"

#include "base/numbers.h"
#include "compare/blame.h"
#include "compare/call_path.h"
#include "compare/notes.h"

#include <math.h>

/* Changes below this part of the minimum are listed only when all are asked for. */
#define NEGLIGIBLE 0.1

enum {
    LONGEST_RANKED_PATH = 32,
    LISTED_REGRESSIONS = 10,
};

struct candidate {
    uint32_t name;
    enum measure measure;
    bool is_real;
    double score, second_score;
};

struct maker {
    struct diff *diff;
    const struct comparison *comparison;
    size_t limit;
    double scale;            /* from amounts to the diff's unit */
    const char **kept_names; /* by name, the diff's copy once it has one */
    struct path_finder paths;
    ARRAY(struct candidate) candidates;
};

static int order_candidates(const void *first, const void *second)
{
    const struct candidate *a = first;
    const struct candidate *b = second;
    int order = COMPARE(b->is_real, a->is_real) ?: COMPARE(b->score, a->score);
    order = order ?: COMPARE(b->second_score, a->second_score);
    return order ?: COMPARE(a->name, b->name);
}

static struct change scaled(struct change change, double scale)
{
    change.base *= scale;
    change.now *= scale;
    change.margin *= scale;
    return change;
}

static const char *keep_name(struct maker *maker, uint32_t name)
{
    const char **kept = &maker->kept_names[name];
    *kept =
        *kept
            ?: arena_copy_string(&maker->diff->strings, maker->comparison->tree.names.items[name]);
    return *kept;
}

static const struct diff_path *trace_path(struct maker *maker, uint32_t name, enum measure measure,
                                          size_t longest)
{
    if (!maker->paths.comparison)
        path_finder_init(&maker->paths, maker->comparison);
    struct call_path traced = path_finder_trace(&maker->paths, name, measure, longest);
    struct diff_path *path = arena_allocate(
        &maker->diff->strings, sizeof *path + traced.names.count * sizeof *path->functions);
    path->carries = traced.carried;
    path->reaches_root = traced.reaches_root;
    for (size_t i = traced.names.count; i-- > 0;)
        path->functions[path->length++] = keep_name(maker, traced.names.items[i]);
    array_free(&traced.names);
    return path;
}

static void add_row(struct maker *maker, struct diff_rows *rows, uint32_t name,
                    enum measure measure)
{
    const struct function_change *function = &maker->comparison->functions[name];
    struct diff_row row = {
        .function = keep_name(maker, name),
        .measure = measure,
        .change = scaled(function->by[measure], maker->scale),
    };
    if (row.change.finding == FINDING_MOVED && function->partner)
        row.partner = keep_name(maker, function->partner);
    bool is_regression = rows == &maker->diff->regressions;
    if (is_regression || is_large(maker->comparison, fabs(change_size(&function->by[measure]))))
        row.path = trace_path(maker, name, measure, is_regression ? SIZE_MAX : LONGEST_RANKED_PATH);
    array_push(rows, row);
}

/* Moves the best of the candidates into `rows`, and drops the rest. */
static void take_best(struct maker *maker, struct diff_rows *rows)
{
    array_sort(&maker->candidates, order_candidates);
    size_t count = MIN(maker->candidates.count, maker->limit);
    while (count > 1 && maker->limit != SIZE_MAX &&
           maker->candidates.items[count - 1].score < maker->comparison->min_change * NEGLIGIBLE)
        count--;
    array_reserve(rows, count);
    for (size_t i = 0; i < count; i++)
        add_row(maker, rows, maker->candidates.items[i].name, maker->candidates.items[i].measure);
    rows->omitted += maker->candidates.count - count;
    maker->candidates.count = 0;
}

/* `direction` is 1 for growth and -1 for shrinkage. */
static void consider(struct maker *maker, uint32_t name, enum measure measure, double direction)
{
    const struct function_change *function = &maker->comparison->functions[name];
    struct candidate candidate = {
        .name = name,
        .measure = measure,
        .is_real = function->by[measure].finding == FINDING_REAL,
        .score = direction * change_size(&function->by[measure]),
        .second_score = direction * change_size(&function->by[MEASURE_SELF]),
    };
    if (candidate.score > NODE_WEIGHT_UNIT)
        array_push(&maker->candidates, candidate);
}

static void rank(struct maker *maker, enum measure measure, double direction)
{
    for (uint32_t name = 1; name < maker->comparison->tree.names.count; name++)
        consider(maker, name, measure, direction);
    take_best(maker, &maker->diff->ranked[measure]);
}

static void list_one_sided(struct maker *maker, double direction, struct diff_rows *rows)
{
    for (uint32_t name = 1; name < maker->comparison->tree.names.count; name++) {
        const struct change *change = &maker->comparison->functions[name].by[MEASURE_INCLUSIVE];
        if ((direction > 0 ? change->base : change->now) == 0)
            consider(maker, name, MEASURE_INCLUSIVE, direction);
    }
    take_best(maker, rows);
}

static void describe_inputs(struct diff *diff, const struct comparison *comparison)
{
    bool weighs_time = false;
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct measured_run *run = &comparison->runs[i];
        weighs_time |= run_weighs_time(run);
        array_push(&diff->inputs, (struct diff_input){
                                      .path = arena_copy_string(&diff->strings, run->path),
                                      .samples = run->samples,
                                      .weight = run->weight,
                                      .samples_are_inferred = !run->profile->has_sample_counts,
                                      .cut_percent = percent(run->cut_weight, run->weight),
                                      .may_hide_cuts = run->outcomes[OUTCOME_RECORDED_CHAIN] > 0,
                                  });
    }
    diff->weight_unit = run_weighs_samples(comparison->runs) ? UNIT_SAMPLES : UNIT_EVENTS;
    if (weighs_time && comparison->has_total)
        diff->weight_unit = UNIT_NANOSECONDS;
    diff->unit = comparison->options.absolute ? diff->weight_unit : UNIT_PERCENT;
}

static struct maker begin(struct diff *diff, const struct comparison *comparison, size_t limit)
{
    *diff =
        (struct diff){.total = scaled(comparison->total, 100), .has_total = comparison->has_total};
    describe_inputs(diff, comparison);
    notes_add(diff, comparison);
    return (struct maker){.diff = diff,
                          .comparison = comparison,
                          .limit = limit,
                          .kept_names = allocate(comparison->tree.names.count, sizeof(char *)),
                          .scale = comparison->options.absolute ? comparison->whole : 100};
}

static void end(struct maker *maker)
{
    path_finder_free(&maker->paths);
    array_free(&maker->candidates);
    free(maker->kept_names);
}

void diff_make_regressions(struct diff *diff, const struct comparison *comparison)
{
    struct maker maker = begin(diff, comparison, SIZE_MAX);
    struct culprit culprits[LISTED_REGRESSIONS];
    size_t count = diff->lost_evidence ? 0 : blame_find(comparison, culprits, LISTED_REGRESSIONS);
    for (size_t i = 0; i < count; i++) {
        add_row(&maker, &diff->regressions, culprits[i].name, culprits[i].measure);
        if (culprits[i].hot_spot) {
            add_row(&maker, &diff->regressions, culprits[i].hot_spot, MEASURE_SELF);
            array_last(&diff->regressions)->is_hot_spot = true;
        }
    }
    end(&maker);
}

void diff_make(struct diff *diff, const struct comparison *comparison, size_t limit)
{
    struct maker maker = begin(diff, comparison, limit);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        rank(&maker, measure, 1);
        rank(&maker, measure, -1);
    }
    list_one_sided(&maker, 1, &diff->added);
    list_one_sided(&maker, -1, &diff->vanished);
    end(&maker);
}

void diff_free(struct diff *diff)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        array_free(&diff->ranked[measure]);
    array_free(&diff->added);
    array_free(&diff->vanished);
    array_free(&diff->regressions);
    array_free(&diff->inputs);
    array_free(&diff->notes);
    arena_free(&diff->strings);
}
