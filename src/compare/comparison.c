#include "compare/comparison.h"

#include "base/numbers.h"
#include "compare/moves.h"

#include <math.h>

/* What one run spent in one function. */
struct tally {
    uint64_t by[MEASURE_COUNT];
    uint64_t in_cut_stacks; /* inclusive */
};

/* Arrays by name. */
struct evidence {
    struct series *series[MEASURE_COUNT];
    struct series *unseen; /* the cut stacks that do not show the function */
};

const char *measure_name(enum measure measure)
{
    return measure == MEASURE_SELF ? "self" : "inclusive";
}

const char *finding_name(enum finding finding)
{
    static const char *const names[] = {
        [FINDING_SMALL] = "small",    [FINDING_NOISE] = "noise",         [FINDING_MOVED] = "moved",
        [FINDING_CUT] = "cut-stacks", [FINDING_DISPLACED] = "displaced", [FINDING_REAL] = "real",
    };
    return names[finding];
}

static double whole_of(const struct comparison *comparison, const struct run *run)
{
    return comparison->options.absolute ? comparison->whole : (double)run->weight;
}

static void add_to_series(const struct comparison *comparison, struct series *series, size_t run,
                          double value)
{
    if (run < comparison->baselines)
        series_add_baseline(series, run, value);
    else
        series->now = value;
}

/* By name. Also adds the run to its side's weights by node. */
static struct tally *tally_run(struct comparison *comparison, size_t index)
{
    const struct call_tree *tree = &comparison->tree;
    const struct run *run = &comparison->runs[index];
    bool is_baseline = index < comparison->baselines;
    uint64_t *side = comparison->self_weights[is_baseline ? SIDE_BASE : SIDE_NEW];
    double divisor = whole_of(comparison, run) * NODE_WEIGHT_UNIT *
                     (is_baseline ? (double)comparison->baselines : 1);
    struct tally *tallies = allocate(tree->names.count, sizeof *tallies);

    uint64_t *weights = call_tree_weigh(tree, index, run->by_samples);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        if (!weights[i])
            continue;
        side[i] += (uint64_t)((double)weights[i] / divisor + 0.5);
        if (node->role != NODE_MARKER)
            tallies[node->name].by[MEASURE_SELF] += weights[i];
        /* A folded line of one frame, as in "main 5", has a function in its command's place. */
        if (node->role == NODE_COMMAND)
            tallies[node->name].by[MEASURE_INCLUSIVE] += weights[i];
    }
    call_tree_accumulate(tree, weights);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        if (node->is_outermost) {
            tallies[node->name].by[MEASURE_INCLUSIVE] += weights[i];
            tallies[node->name].in_cut_stacks += node->is_cut ? weights[i] : 0;
        }
    }
    free(weights);
    return tallies;
}

static void gather(struct comparison *comparison, struct evidence *evidence)
{
    for (size_t index = 0; index <= comparison->baselines; index++) {
        const struct run *run = &comparison->runs[index];
        double whole = whole_of(comparison, run);
        struct tally *tallies = tally_run(comparison, index);
        for (size_t name = 1; name < comparison->tree.names.count; name++) {
            for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
                add_to_series(comparison, &evidence->series[measure][name], index,
                              (double)tallies[name].by[measure] / whole);
            add_to_series(comparison, &evidence->unseen[name], index,
                          (double)(run->cut_weight - tallies[name].in_cut_stacks) / whole);
        }
        free(tallies);
    }
}

/* `whole` is the weight that a value of 1 stands for; 0 for each run's own total. */
static struct noise_model model_noise(const struct comparison *comparison, double whole)
{
    struct noise_model model = {
        .baselines = comparison->baselines,
        .of_shares = whole == 0,
        .assumed_noise = comparison->options.noise_percent / 100,
    };
    for (size_t i = 0; i <= comparison->baselines; i++) {
        const struct run *run = &comparison->runs[i];
        double sample =
            (model.of_shares ? 1 : (double)run->weight / whole) / run->effective_samples;
        if (i < comparison->baselines)
            model.baseline_sample += sample / (double)comparison->baselines;
        else
            model.new_sample = sample;
    }
    return model;
}

static void compare_totals(struct comparison *comparison)
{
    struct series total = {0};
    struct series cut = {0};
    double largest = 0;
    comparison->has_total = true;
    for (size_t i = 0; i <= comparison->baselines; i++) {
        const struct run *run = &comparison->runs[i];
        add_to_series(comparison, &total, i, (double)run->weight);
        add_to_series(comparison, &cut, i, (double)run->cut_weight / (double)run->weight);
        largest = fmax(largest, (double)run->weight);
        comparison->has_total &= run_weighs_samples(run) == run_weighs_samples(comparison->runs);
    }
    struct noise_model model = model_noise(comparison, 1);
    comparison->total = (struct change){
        .base = 1,
        .now = total.now / total.mean,
        .margin = noise_margin_of_total(&model, &total) / total.mean,
    };
    bool is_significant = fabs(change_size(&comparison->total)) > comparison->total.margin;
    comparison->total.finding = is_significant ? FINDING_REAL : FINDING_NOISE;
    comparison->cut_shares[SIDE_BASE] = cut.mean;
    comparison->cut_shares[SIDE_NEW] = cut.now;
    comparison->whole = comparison->options.absolute ? largest : 0;
    comparison->min_change = comparison->options.min_percent / 100 *
                             (comparison->options.absolute ? total.mean / largest : 1);
}

static void set_margins(struct comparison *comparison, const struct evidence *evidence)
{
    size_t names = comparison->tree.names.count;
    size_t tested = 0;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        for (size_t name = 0; name < names; name++) {
            const struct series *series = &evidence->series[measure][name];
            tested += fmax(series->mean, series->now) > comparison->min_change;
        }
    }
    comparison->noise = model_noise(comparison, comparison->whole);
    noise_model_fit(&comparison->noise, evidence->series[MEASURE_SELF], names, tested);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        for (size_t name = 0; name < names; name++) {
            const struct series *series = &evidence->series[measure][name];
            comparison->functions[name].by[measure] = (struct change){
                .base = series->mean,
                .now = series->now,
                .margin = noise_margin(&comparison->noise, series),
            };
        }
    }
}

/* Shares are quotients, so a change of exactly the minimum can fall short by a rounding error. */
static bool is_large(const struct comparison *comparison, double size)
{
    return size > NODE_WEIGHT_UNIT && size + NODE_WEIGHT_UNIT >= comparison->min_change;
}

static bool stands_out(const struct comparison *comparison, double size, double margin)
{
    return is_large(comparison, size) && size > margin;
}

/* `revealed` is how much less of the profile is in cut stacks that may hide the function. */
static enum finding judge(const struct comparison *comparison,
                          const struct function_change *function, enum measure measure,
                          double revealed)
{
    const struct change *change = &function->by[measure];
    double size = fabs(change_size(change));
    if (!is_large(comparison, size))
        return FINDING_SMALL;

    /* Cost that changed hands brings along the noise that it had under its former name. */
    double moved = fabs(change->moved);
    bool mostly_moved = moved > size / 2;
    double margin = change->margin;
    if (mostly_moved)
        margin = fmax(margin, comparison->functions[function->partner].by[MEASURE_SELF].margin);
    double uncovered = fmax(change_size(change) > 0 ? revealed : -revealed, 0);
    if (stands_out(comparison, size - moved - uncovered, margin))
        return FINDING_REAL;
    if (!mostly_moved && size <= margin)
        return FINDING_NOISE;
    return moved >= uncovered ? FINDING_MOVED : FINDING_CUT;
}

/* When one function gets cheaper, the shares of all others rise, though they cost what they did. */
static void excuse_displaced(struct comparison *comparison)
{
    double rest_before = 1;
    double rest_now = 1;
    for (size_t name = 0; name < comparison->tree.names.count; name++) {
        const struct change *self = &comparison->functions[name].by[MEASURE_SELF];
        if (self->finding != FINDING_MOVED && -change_size(self) > self->margin / 2) {
            rest_before -= self->base;
            rest_now -= self->now;
        }
    }
    /* Both the totals and the shares of the rest must say so. */
    double scale = fmax(comparison->total.now, rest_before / rest_now);
    for (size_t name = 0; name < comparison->tree.names.count; name++) {
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            struct change *change = &comparison->functions[name].by[measure];
            double growth = change->now * scale - change->base;
            if (change->finding == FINDING_REAL && growth < change_size(change) / 2 &&
                change_size(change) > 0 && !stands_out(comparison, growth, change->margin * scale))
                change->finding = FINDING_DISPLACED;
        }
    }
}

void comparison_make(struct comparison *comparison, const struct run *runs, size_t baselines,
                     struct comparison_options options)
{
    *comparison = (struct comparison){.options = options, .runs = runs, .baselines = baselines};
    ARRAY(const struct profile *) profiles = {0};
    for (size_t i = 0; i <= baselines; i++)
        array_push(&profiles, runs[i].profile);
    call_tree_build(&comparison->tree, profiles.items, profiles.count);
    array_free(&profiles);

    size_t names = comparison->tree.names.count;
    comparison->functions = allocate(names, sizeof *comparison->functions);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        comparison->self_weights[side] = allocate(comparison->tree.nodes.count, sizeof(uint64_t));
    struct series *series = allocate((MEASURE_COUNT + 1) * names, sizeof *series);
    struct evidence evidence = {{series, series + names}, series + MEASURE_COUNT * names};
    compare_totals(comparison);
    gather(comparison, &evidence);
    set_margins(comparison, &evidence);
    moves_find(comparison);

    for (size_t name = 0; name < names; name++) {
        struct function_change *function = &comparison->functions[name];
        double revealed = evidence.unseen[name].mean - evidence.unseen[name].now;
        function->by[MEASURE_SELF].finding = judge(comparison, function, MEASURE_SELF, 0);
        function->by[MEASURE_INCLUSIVE].finding =
            judge(comparison, function, MEASURE_INCLUSIVE, revealed);
    }
    if (!options.absolute && comparison->has_total)
        excuse_displaced(comparison);
    free(series);
}

void comparison_free(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        free(comparison->self_weights[side]);
    free(comparison->functions);
    call_tree_free(&comparison->tree);
}
