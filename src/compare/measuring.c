#include "compare/measuring.h"

#include "base/numbers.h"

#include <math.h>

/* What one run spent in one function. */
struct tally {
    uint64_t by[MEASURE_COUNT];
    uint64_t in_cut_stacks; /* inclusive */
};

struct meter {
    struct comparison *comparison;
    const bool *left_out;
    double *kept;                         /* by run, the fraction of its weight that counts */
    struct series *series[MEASURE_COUNT]; /* by name */
    struct series *unseen;                /* by name, the cut stacks that do not show it */
};

static void add_to_series(const struct comparison *comparison, struct series *series, size_t run,
                          double value)
{
    if (run < comparison->baselines)
        series_add_baseline(series, run, value);
    else
        series->now = value;
}

/* Values are shares of what `kept` leaves of each run, or else multiples of the weight `whole`. */
static struct noise_model model_noise(const struct comparison *comparison, const double *kept,
                                      double whole)
{
    struct noise_model model = {
        .baselines = comparison->baselines,
        .of_shares = kept != NULL,
        .assumed_noise = comparison->options.noise_percent / 100,
    };
    for (size_t i = 0; i <= comparison->baselines; i++) {
        const struct measured_run *run = &comparison->runs[i];
        double share = kept ? 1 / kept[i] : (double)run->weight / whole;
        double sample = share / run->effective_samples;
        if (i < comparison->baselines)
            model.baseline_sample += sample / (double)comparison->baselines;
        else
            model.new_sample = sample;
    }
    return model;
}

struct change measure_total(const struct comparison *comparison, const uint64_t *left_out)
{
    struct series total = {0};
    for (size_t i = 0; i <= comparison->baselines; i++)
        add_to_series(comparison, &total, i,
                      (double)(comparison->runs[i].weight - (left_out ? left_out[i] : 0)));
    struct noise_model model = model_noise(comparison, NULL, 1);
    struct change change = {
        .base = 1,
        .now = total.now / total.mean,
        .margin = noise_margin_of_total(&model, &total) / total.mean,
    };
    change.finding = fabs(change_size(&change)) > change.margin ? FINDING_REAL : FINDING_NOISE;
    return change;
}

void measure_runs(struct comparison *comparison)
{
    struct series total = {0};
    struct series cut = {0};
    double largest = 0;
    comparison->has_total = true;
    for (size_t i = 0; i <= comparison->baselines; i++) {
        const struct measured_run *run = &comparison->runs[i];
        add_to_series(comparison, &total, i, (double)run->weight);
        add_to_series(comparison, &cut, i, (double)run->cut_weight / (double)run->weight);
        largest = fmax(largest, (double)run->weight);
        comparison->has_total &= run_weighs_samples(run) == run_weighs_samples(comparison->runs);
    }
    comparison->total = measure_total(comparison, NULL);
    comparison->cut_shares[SIDE_BASE] = cut.mean;
    comparison->cut_shares[SIDE_NEW] = cut.now;
    comparison->whole = comparison->options.absolute ? largest : 0;
    comparison->min_change = comparison->options.min_percent / 100 *
                             (comparison->options.absolute ? total.mean / largest : 1);
}

/* Returns the weight of the cut stacks. `weights` is by node, and becomes inclusive. */
static uint64_t tally_functions(const struct call_tree *tree, uint64_t *weights,
                                struct tally *tallies)
{
    uint64_t cut = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_node *node = &tree->nodes.items[i];
        if (!weights[i])
            continue;
        cut += node->is_cut ? weights[i] : 0;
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
    return cut;
}

static void measure_run(struct meter *meter, size_t index)
{
    struct comparison *comparison = meter->comparison;
    const struct call_tree *tree = &comparison->tree;
    const struct measured_run *run = &comparison->runs[index];
    uint64_t *weights = call_tree_weigh(tree, index, run->by_samples);
    uint64_t kept = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        if (meter->left_out && meter->left_out[i])
            weights[i] = 0;
        kept = add_saturating(kept, weights[i]);
    }
    meter->kept[index] = (double)kept / (double)run->weight;
    double whole = comparison->options.absolute ? comparison->whole : (double)kept;

    bool is_baseline = index < comparison->baselines;
    uint64_t *side = comparison->self_weights[is_baseline ? SIDE_BASE : SIDE_NEW];
    double unit = whole * NODE_WEIGHT_UNIT * (is_baseline ? (double)comparison->baselines : 1);
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (weights[i])
            side[i] += (uint64_t)llround((double)weights[i] / unit);

    struct tally *tallies = allocate(tree->names.count, sizeof *tallies);
    uint64_t cut = tally_functions(tree, weights, tallies);
    for (size_t name = 1; name < tree->names.count; name++) {
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            add_to_series(comparison, &meter->series[measure][name], index,
                          (double)tallies[name].by[measure] / whole);
        add_to_series(comparison, &meter->unseen[name], index,
                      (double)(cut - tallies[name].in_cut_stacks) / whole);
    }
    free(tallies);
    free(weights);
}

static void set_changes(const struct meter *meter)
{
    struct comparison *comparison = meter->comparison;
    size_t names = comparison->tree.names.count;
    size_t tested = 0;
    for (size_t name = 0; name < names; name++) {
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            const struct series *series = &meter->series[measure][name];
            tested += fmax(series->mean, series->now) > comparison->min_change;
        }
    }
    comparison->noise = model_noise(comparison, comparison->options.absolute ? NULL : meter->kept,
                                    comparison->whole);
    noise_model_fit(&comparison->noise, meter->series[MEASURE_SELF], names, tested);
    comparison->functions = allocate(names, sizeof *comparison->functions);
    for (size_t name = 0; name < names; name++) {
        struct function_change *function = &comparison->functions[name];
        function->revealed = meter->unseen[name].mean - meter->unseen[name].now;
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            const struct series *series = &meter->series[measure][name];
            function->by[measure] = (struct change){
                .base = series->mean,
                .now = series->now,
                .margin = noise_margin(&comparison->noise, series),
            };
        }
    }
}

void measure_functions(struct comparison *comparison, const bool *left_out)
{
    size_t names = comparison->tree.names.count;
    struct series *series = allocate((MEASURE_COUNT + 1) * names, sizeof *series);
    struct meter meter = {
        .comparison = comparison,
        .left_out = left_out,
        .kept = allocate(comparison->baselines + 1, sizeof *meter.kept),
        .series = {series, series + names},
        .unseen = series + MEASURE_COUNT * names,
    };
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        free(comparison->self_weights[side]);
        comparison->self_weights[side] = allocate(comparison->tree.nodes.count, sizeof(uint64_t));
    }
    for (size_t run = 0; run <= comparison->baselines; run++)
        measure_run(&meter, run);
    set_changes(&meter);
    free(meter.kept);
    free(series);
}
