#include "compare/measuring.h"

#include "base/numbers.h"
#include "compare/interruptions.h"

#include <math.h>

struct cost {
    uint64_t all, own; /* with and without interrupts */
};

/* What one run spent in one function. */
struct tally {
    struct cost by[MEASURE_COUNT];
    uint64_t in_cut_stacks; /* inclusive */
};

/* A run visits only its own nodes, so that time does not grow with the square of the runs. */
struct meter {
    struct comparison *comparison;
    bool *interrupts;                     /* by node */
    struct series *series[MEASURE_COUNT]; /* by name, without interrupts */
    ARRAY(uint32_t) visited;              /* the run's nodes */
    struct cost *costs;                   /* by node; zeroes between runs */
    bool *is_visited;                     /* by node; likewise */
    struct tally *tallies;                /* by name; likewise */
    double cut[SIDE_COUNT];
};

static void add_cost(struct cost *sum, struct cost part)
{
    sum->all = add_saturating(sum->all, part.all);
    sum->own = add_saturating(sum->own, part.own);
}

static void measure_total(struct comparison *comparison)
{
    struct noise_model model = comparison->noise;
    struct series total = {0};
    double largest = 0;
    comparison->has_total = true;
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct measured_run *run = &comparison->runs[i];
        enum side side = side_of_run(comparison, i);
        series_add(&total, &model, side, (double)run->weight);
        model.sample[side] += (double)run->weight / run->effective_samples / model.runs[side];
        largest = fmax(largest, (double)run->weight);
        comparison->has_total &= run_weighs_samples(run) == run_weighs_samples(comparison->runs);
    }
    double base = total.mean[SIDE_BASE];
    struct change *change = &comparison->total;
    *change = (struct change){.base = 1,
                              .now = total.mean[SIDE_NEW] / base,
                              .margin = noise_margin_of_total(&model, &total) / base};
    change->finding = fabs(change_size(change)) > change->margin ? FINDING_REAL : FINDING_NOISE;
    comparison->whole = comparison->options.absolute ? largest : 0;
    comparison->min_change =
        comparison->options.min_percent / 100 * (comparison->options.absolute ? base / largest : 1);
}

static int order_descending(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)b, *(const uint32_t *)a);
}

/* Sets the self costs of the run's nodes and lists them, callees first. Returns the sum. */
static struct cost weigh_nodes(struct meter *meter, size_t index)
{
    const struct call_tree *tree = &meter->comparison->tree;
    const struct measured_run *run = &meter->comparison->runs[index];
    const uint32_t *leaf = tree->sources.items[index].stack_nodes;
    struct cost sum = {0};
    meter->visited.count = 0;
    ARRAY_FOREACH(stack, &run->profile->stacks) {
        uint32_t node = *leaf++;
        uint64_t weight = stack_weight(stack, run->by_samples);
        struct cost cost = {weight, meter->interrupts[node] ? 0 : weight};
        add_cost(&meter->costs[node], cost);
        add_cost(&sum, cost);
        for (; node && !meter->is_visited[node]; node = tree->nodes.items[node].parent) {
            meter->is_visited[node] = true;
            array_push(&meter->visited, node);
        }
    }
    array_sort(&meter->visited, order_descending);
    return sum;
}

/* `unit` is the weight that makes one unit of `self_weights`. Leaves the nodes' costs zeroed. */
static void tally_functions(struct meter *meter, uint64_t *self_weights, double unit)
{
    const struct call_node *nodes = meter->comparison->tree.nodes.items;
    ARRAY_FOREACH(i, &meter->visited) {
        struct tally *tally = &meter->tallies[nodes[*i].name];
        self_weights[*i] += (uint64_t)llround((double)meter->costs[*i].all / unit);
        if (nodes[*i].role != NODE_MARKER)
            add_cost(&tally->by[MEASURE_SELF], meter->costs[*i]);
        /* A folded line of one frame, as in "main 5", has a function in its command's place. */
        if (nodes[*i].role == NODE_COMMAND)
            add_cost(&tally->by[MEASURE_INCLUSIVE], meter->costs[*i]);
    }
    ARRAY_FOREACH(i, &meter->visited) {
        const struct call_node *node = &nodes[*i];
        if (node->is_outermost) {
            add_cost(&meter->tallies[node->name].by[MEASURE_INCLUSIVE], meter->costs[*i]);
            meter->tallies[node->name].in_cut_stacks += node->is_cut ? meter->costs[*i].all : 0;
        }
        add_cost(&meter->costs[node->parent], meter->costs[*i]);
        meter->costs[*i] = (struct cost){0};
        meter->is_visited[*i] = false;
    }
}

static void measure_run(struct meter *meter, size_t index)
{
    struct comparison *comparison = meter->comparison;
    struct noise_model *noise = &comparison->noise;
    const struct measured_run *run = &comparison->runs[index];
    enum side side = side_of_run(comparison, index);
    struct cost sum = weigh_nodes(meter, index);
    double whole = comparison->options.absolute ? comparison->whole : (double)sum.all;
    double own_whole = comparison->options.absolute ? comparison->whole : (double)sum.own;
    double of_mean = whole * noise->runs[side]; /* a weight over this is its part of the mean */
    noise->sample[side] += (double)sum.all / own_whole / run->effective_samples / noise->runs[side];
    meter->cut[side] += (double)run->cut_weight / of_mean;
    comparison->cut_percent[side] += percent(run->cut_weight, sum.all) / noise->runs[side];

    tally_functions(meter, comparison->self_weights[side], of_mean * NODE_WEIGHT_UNIT);
    ARRAY_FOREACH(node, &meter->visited) {
        uint32_t name = comparison->tree.nodes.items[*node].name;
        struct function_change *function = &comparison->functions[name];
        struct tally *tally = &meter->tallies[name];
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            struct change *change = &function->by[measure];
            *(side == SIDE_BASE ? &change->base : &change->now) +=
                (double)tally->by[measure].all / of_mean;
            series_add(&meter->series[measure][name], noise, side,
                       (double)tally->by[measure].own / own_whole);
        }
        function->revealed += (side == SIDE_NEW ? 1 : -1) * (double)tally->in_cut_stacks / of_mean;
        *tally = (struct tally){0};
    }
}

static void set_margins(const struct meter *meter)
{
    struct comparison *comparison = meter->comparison;
    size_t names = comparison->tree.names.count;
    size_t tested = 0;
    for (size_t name = 0; name < names; name++)
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            const struct change *change = &comparison->functions[name].by[measure];
            tested += fmax(change->base, change->now) > comparison->min_change;
        }
    noise_model_fit(&comparison->noise, meter->series[MEASURE_SELF], names, tested);
    for (size_t name = 0; name < names; name++) {
        struct function_change *function = &comparison->functions[name];
        function->revealed += meter->cut[SIDE_BASE] - meter->cut[SIDE_NEW];
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            const struct series *series = &meter->series[measure][name];
            function->own[measure] = series->mean[SIDE_NEW] - series->mean[SIDE_BASE];
            /* The second is for interrupts themselves, whose series is empty. */
            struct change *change = &function->by[measure];
            change->margin =
                fmax(noise_margin(&comparison->noise, series),
                     noise_margin(&comparison->noise,
                                  &(struct series){.mean = {change->base, change->now}}));
        }
    }
}

void measure_runs(struct comparison *comparison)
{
    comparison->noise = (struct noise_model){
        .runs = {(double)comparison->baselines,
                 (double)(comparison->run_count - comparison->baselines)},
        .assumed_noise = comparison->options.noise_percent / 100,
    };
    measure_total(comparison);
    comparison->noise.of_shares = !comparison->options.absolute;

    size_t names = comparison->tree.names.count;
    size_t nodes = comparison->tree.nodes.count;
    struct series *series = allocate(MEASURE_COUNT * names, sizeof *series);
    struct meter meter = {
        .comparison = comparison,
        .interrupts = interruptions_find(&comparison->tree, comparison->runs),
        .series = {series, series + names},
        .costs = allocate(nodes, sizeof *meter.costs),
        .is_visited = allocate(nodes, sizeof *meter.is_visited),
        .tallies = allocate(names, sizeof *meter.tallies),
    };
    comparison->functions = allocate(names, sizeof *comparison->functions);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        comparison->self_weights[side] = allocate(nodes, sizeof(uint64_t));
    for (size_t run = 0; run < comparison->run_count; run++)
        measure_run(&meter, run);
    set_margins(&meter);
    array_free(&meter.visited);
    free(meter.tallies);
    free(meter.is_visited);
    free(meter.costs);
    free(meter.interrupts);
    free(series);
}
