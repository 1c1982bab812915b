#include "compare/diff.h"

#include "base/numbers.h"
#include "compare/call_path.h"
#include "compare/notes.h"

#include <math.h>

/* Changes below this part of the minimum are listed only when all are asked for. */
#define NEGLIGIBLE 0.1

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
    double scale; /* from amounts to the diff's unit */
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
    change.moved *= scale;
    return change;
}

static const char *keep_name(struct maker *maker, uint32_t name)
{
    return arena_copy_string(&maker->diff->strings, maker->comparison->tree.names.items[name]);
}

static void add_path(struct maker *maker, uint32_t name, struct diff_row *row)
{
    if (!maker->paths.comparison)
        path_finder_init(&maker->paths, maker->comparison);
    struct call_path path = path_finder_trace(&maker->paths, name, row->measure);
    row->path = arena_allocate(&maker->diff->strings, path.length * sizeof *row->path);
    for (size_t i = path.length; i-- > 0;)
        row->path[row->path_length++] = keep_name(maker, path.names[i]);
    row->path_reaches_root = path.reaches_root;
    row->path_carries = path.carried;
}

/* Moves the best of the candidates into `rows`, and drops the rest. */
static void take_best(struct maker *maker, struct diff_rows *rows)
{
    array_sort(&maker->candidates, order_candidates);
    size_t count = MIN(maker->candidates.count, maker->limit);
    while (count > 1 && maker->limit != SIZE_MAX && rows != &maker->diff->regressions &&
           maker->candidates.items[count - 1].score < maker->comparison->min_change * NEGLIGIBLE)
        count--;
    for (size_t i = 0; i < count; i++) {
        const struct candidate *candidate = &maker->candidates.items[i];
        const struct function_change *function = &maker->comparison->functions[candidate->name];
        struct diff_row row = {
            .function = keep_name(maker, candidate->name),
            .measure = candidate->measure,
            .change = scaled(function->by[candidate->measure], maker->scale),
        };
        if (row.change.finding == FINDING_MOVED && function->partner)
            row.partner = keep_name(maker, function->partner);
        if (row.change.finding != FINDING_SMALL)
            add_path(maker, candidate->name, &row);
        array_push(rows, row);
    }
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

static bool grew(const struct function_change *function, enum measure measure)
{
    return function->by[measure].finding == FINDING_REAL && change_size(&function->by[measure]) > 0;
}

/* By name, the growth of the stacks in which it is the innermost function that really grew. */
static int64_t *assign_blame(const struct comparison *comparison)
{
    const struct call_tree *tree = &comparison->tree;
    int64_t *blame = allocate(tree->names.count, sizeof *blame);
    uint32_t *owners = allocate(tree->nodes.count, sizeof *owners);
    for (size_t i = 1; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        const struct function_change *function = &comparison->functions[node->name];
        bool owns_callees = node_is_function(node) && grew(function, MEASURE_INCLUSIVE);
        owners[i] = owns_callees ? node->name : owners[node->parent];
        blame[grew(function, MEASURE_SELF) ? node->name : owners[i]] += node_growth(comparison, i);
    }
    free(owners);
    return blame;
}

static void list_regressions(struct maker *maker)
{
    const struct comparison *comparison = maker->comparison;
    int64_t *blame = NULL;
    for (uint32_t name = 1; name < comparison->tree.names.count; name++) {
        const struct function_change *function = &comparison->functions[name];
        enum measure measure = grew(function, MEASURE_SELF) ? MEASURE_SELF : MEASURE_INCLUSIVE;
        if (!grew(function, measure))
            continue;
        blame = blame ?: assign_blame(comparison);
        double own = (double)blame[name] * NODE_WEIGHT_UNIT;
        array_push(&maker->candidates, (struct candidate){name, measure, true, own, 0});
    }
    free(blame);

    array_sort(&maker->candidates, order_candidates);
    size_t kept = 0;
    ARRAY_FOREACH(candidate, &maker->candidates) {
        const struct change *change =
            &comparison->functions[candidate->name].by[candidate->measure];
        if (!kept || candidate->measure == MEASURE_SELF ||
            candidate->score > fmin(change_size(change) / 2, change->margin))
            maker->candidates.items[kept++] = *candidate;
    }
    maker->candidates.count = kept;
    take_best(maker, &maker->diff->regressions);
}

/* Margins grow with the new value, so this approaches the answer from below. */
static double least_detectable(const struct comparison *comparison)
{
    struct series series = {.mean = 0.1, .now = 0.1};
    for (int round = 0; round < 20; round++)
        series.now = fmin(series.mean + noise_margin(&comparison->noise, &series), 1);
    return fmax(series.now - series.mean, comparison->min_change);
}

static void describe_inputs(struct diff *diff, const struct comparison *comparison)
{
    bool weighs_time = false;
    for (size_t i = 0; i <= comparison->baselines; i++) {
        const struct measured_run *run = &comparison->runs[i];
        weighs_time |= run_weighs_time(run);
        array_push(&diff->inputs, (struct diff_input){
                                      .path = arena_copy_string(&diff->strings, run->path),
                                      .samples = run->samples,
                                      .weight = run->weight,
                                      .samples_are_inferred = !run->profile->has_sample_counts,
                                      .cut_percent = percent(run->cut_weight, run->weight),
                                  });
    }
    diff->weight_unit = run_weighs_samples(comparison->runs) ? UNIT_SAMPLES : UNIT_EVENTS;
    if (weighs_time && comparison->has_total)
        diff->weight_unit = UNIT_NANOSECONDS;
    diff->unit = comparison->options.absolute ? diff->weight_unit : UNIT_PERCENT;
}

void diff_make(struct diff *diff, const struct comparison *comparison, size_t limit)
{
    struct maker maker = {.diff = diff, .comparison = comparison, .limit = limit};
    maker.scale = comparison->options.absolute ? comparison->whole : 100;
    *diff = (struct diff){
        .total = scaled(comparison->total, 100),
        .has_total = comparison->has_total,
        .detectable = least_detectable(comparison) * maker.scale,
    };
    describe_inputs(diff, comparison);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        rank(&maker, measure, 1);
        rank(&maker, measure, -1);
    }
    list_one_sided(&maker, 1, &diff->added);
    list_one_sided(&maker, -1, &diff->vanished);
    list_regressions(&maker);
    notes_add(diff, comparison);
    path_finder_free(&maker.paths);
    array_free(&maker.candidates);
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
