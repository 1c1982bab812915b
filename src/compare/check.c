#include "compare/check.h"

#include "base/numbers.h"
#include "base/text.h"
#include "compare/budget.h"
#include "stats/summary.h"

#include <inttypes.h>
#include <math.h>

enum {
    /* Where no limit says otherwise, a check warns unless it would have seen this much growth. */
    NOTABLE_GROWTH_PERCENT = 3,
    /* The share of unnamed code at which a check warns, and at which it is inconclusive. */
    NOTABLE_UNNAMED_PERCENT = 10,
    BLINDING_UNNAMED_PERCENT = 90,
    BLINDING_UNNAMED_SPREAD = 50, /* between two runs */
};

/* Percentages are quotients: one that equals its limit may miss it by this much. */
#define ROUNDING 1e-9

struct judge {
    struct check_result *result;
    const struct rules *rules;
    const struct tree_draft *baselines;
    const struct measured_run *runs, *new_runs, *end; /* the baselines come first */
    const struct measured_run *run; /* the new one that the rules of quality look at */
};

const char *verdict_status_name(enum verdict_status status)
{
    static const char *const names[] = {
        [VERDICT_PASS] = "pass",
        [VERDICT_WARNING] = "warning",
        [VERDICT_INCONCLUSIVE] = "inconclusive",
        [VERDICT_FAIL] = "fail",
        [VERDICT_ERROR] = "error",
    };
    return names[status];
}

void check_result_init(struct check_result *result, const char *path)
{
    *result = (struct check_result){0};
    result->path = arena_copy_printable(&result->strings, path);
}

void check_result_free(struct check_result *result)
{
    array_free(&result->verdicts);
    diff_free(&result->diff);
    arena_free(&result->strings);
}

enum verdict_status check_result_status(const struct check_result *result)
{
    enum verdict_status worst = VERDICT_PASS;
    ARRAY_FOREACH(verdict, &result->verdicts)
        worst = MAX(worst, verdict->status);
    return worst;
}

/* The verdict is valid until the next is added. */
static struct verdict *add_verdict(struct check_result *result, const char *rule, double limit)
{
    array_push(&result->verdicts, (struct verdict){.rule = rule,
                                                   .evidence = "",
                                                   .limit = limit,
                                                   .value = NAN,
                                                   .lower = NAN,
                                                   .upper = NAN});
    return array_last(&result->verdicts);
}

/* Makes the last verdict at least as bad as `status`, and adds to its evidence. */
__attribute__((format(printf, 3, 4))) static void
conclude(struct check_result *result, enum verdict_status status, const char *format, ...)
{
    struct verdict *verdict = array_last(&result->verdicts);
    struct text evidence = {0};
    text_append_string(&evidence, verdict->evidence);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&evidence, format, arguments);
    va_end(arguments);
    verdict->status = MAX(verdict->status, status);
    verdict->evidence = arena_copy_printable(&result->strings, text_string(&evidence));
    array_free(&evidence);
}

void check_result_add_error(struct check_result *result, const char *message)
{
    add_verdict(result, "input", NAN);
    conclude(result, VERDICT_ERROR, "%s", message);
}

/* NULL if the rule is not set. */
static struct verdict *start_rule(const struct judge *judge, enum limit_kind kind)
{
    const struct limit *limit = &judge->rules->limits[kind];
    return limit->is_set ? add_verdict(judge->result, limit_name(kind), limit->value) : NULL;
}

static enum verdict_status at_most(double value, double limit)
{
    return value <= limit + ROUNDING ? VERDICT_PASS : VERDICT_FAIL;
}

static void check_min_samples(const struct judge *judge)
{
    const struct measured_run *run = judge->run;
    struct verdict *verdict = start_rule(judge, LIMIT_MIN_SAMPLES);
    if (!verdict)
        return;
    size_t stacks = run->profile->stacks.count;
    if (run->profile->has_sample_counts) {
        verdict->value = (double)run->samples;
        conclude(judge->result, at_most(verdict->limit, verdict->value), "%" PRIu64 " samples",
                 run->samples);
        return;
    }
    verdict->lower = (double)stacks;
    conclude(judge->result, VERDICT_PASS, "%zu distinct stacks, and so at least as many samples",
             stacks);
    if (verdict->lower < verdict->limit)
        conclude(judge->result, VERDICT_INCONCLUSIVE,
                 "; the file holds no sample counts (if its weights are, pass --weight samples)");
}

static void check_sizes(const struct judge *judge)
{
    const struct rules *rules = judge->rules;
    bool judges_shares = rules->budgets.count || rules->baselines.count;
    double least = fmin(limit_or(rules, LIMIT_MIN_SAMPLES, INFINITY), DEFAULT_MIN_SAMPLES);
    for (const struct measured_run *run = judge->runs; run < judge->end; run++) {
        if ((double)run->samples >= least ||
            (run >= judge->new_runs && rules->limits[LIMIT_MIN_SAMPLES].is_set))
            continue;
        add_verdict(judge->result, "input", NAN);
        conclude(judge->result, judges_shares ? VERDICT_INCONCLUSIVE : VERDICT_WARNING,
                 "%s %s only %" PRIu64 " samples, too few to judge by; record for longer or at a "
                 "higher frequency, or accept fewer than %.0f with --min-samples",
                 run->path, run->profile->has_sample_counts ? "has" : "seems to have", run->samples,
                 least);
    }
}

static void check_min_complete(const struct judge *judge)
{
    const struct measured_run *run = judge->run;
    struct verdict *verdict = start_rule(judge, LIMIT_MIN_COMPLETE);
    if (!verdict)
        return;
    uint64_t total = unwindable_count(run->outcomes);
    enum outcome commonest = commonest_outcome(run->outcomes, OUTCOME_RECORDED_CHAIN);
    if (run->outcomes[OUTCOME_RECORDED_CHAIN] == total && verdict->limit > 0) {
        conclude(judge->result, VERDICT_INCONCLUSIVE,
                 "nothing shows whether its stacks are whole; that takes a recording made with "
                 "--call-graph dwarf, or its pprof file");
        return;
    }
    verdict->value = percent(run->outcomes[OUTCOME_COMPLETE], total);
    conclude(judge->result, at_most(verdict->limit, verdict->value),
             "%.2f%% of stacks are complete", floor(100 * verdict->value + ROUNDING) / 100);
    if (run->outcomes[commonest])
        conclude(judge->result, VERDICT_PASS, "; %.2f%% are %s (%s)",
                 percent(run->outcomes[commonest], total), outcome_name(commonest),
                 outcome_meaning(commonest));
}

static void check_max_lost(const struct judge *judge)
{
    const struct measured_run *run = judge->run;
    struct verdict *verdict = start_rule(judge, LIMIT_MAX_LOST);
    if (!verdict)
        return;
    if (!run->profile->has_lost_count) {
        conclude(judge->result, VERDICT_INCONCLUSIVE,
                 "the file does not say how many samples were lost; check the recording, or a "
                 "pprof file made from it");
        return;
    }
    uint64_t lost = run->profile->lost_samples;
    verdict->value =
        percent(lost, add_saturating(lost, run->samples + run->profile->other_samples));
    conclude(judge->result, at_most(verdict->value, verdict->limit),
             "%.2f%% of samples were lost (%" PRIu64 ")", verdict->value, lost);
}

static void check_max_unnamed(const struct judge *judge)
{
    struct verdict *verdict = start_rule(judge, LIMIT_MAX_UNNAMED);
    if (!verdict)
        return;
    verdict->value = percent(judge->run->unnamed.weight, judge->run->weight);
    conclude(judge->result, at_most(verdict->value, verdict->limit),
             "%.2f%% of the cost is in code without a name", verdict->value);
}

/* A rule of quality must hold for each new run, so the worst verdict stands. */
static void check_each_run(struct judge *judge, void (*check)(const struct judge *))
{
    struct check_result *result = judge->result;
    size_t first = result->verdicts.count;
    for (judge->run = judge->new_runs; judge->run < judge->end; judge->run++) {
        check(judge);
        if (result->verdicts.count == first)
            return;
        if (judge->end - judge->new_runs > 1)
            conclude(result, VERDICT_PASS, " (%s)", judge->run->path);
        if (array_last(&result->verdicts)->status > result->verdicts.items[first].status)
            result->verdicts.items[first] = *array_last(&result->verdicts);
        result->verdicts.count = first + 1;
    }
}

static double unnamed_percent(const struct measured_run *run)
{
    return percent(run->unnamed.weight, run->weight);
}

/* Makes the last verdict at least `status`, because of the run's code without names. */
static void blame_unnamed(const struct judge *judge, const struct measured_run *run,
                          enum verdict_status status)
{
    conclude(judge->result, status,
             "; %.0f%% of the %s %s is in code without names, most of it in %s (`perf-unwind "
             "stats` says how to name it; --max-unnamed accepts it)",
             unnamed_percent(run), run < judge->new_runs ? "baseline" : "input", run->path,
             run->unnamed.file);
}

/* The run from `first` on with the most unnamed code, if that is notable and was not accepted. */
static const struct measured_run *least_named(const struct judge *judge,
                                              const struct measured_run *first)
{
    const struct measured_run *worst = first;
    for (const struct measured_run *run = first; run < judge->end; run++)
        worst = unnamed_percent(run) > unnamed_percent(worst) ? run : worst;
    double accepted = limit_or(judge->rules, LIMIT_MAX_UNNAMED, 0);
    return unnamed_percent(worst) > fmax(accepted, NOTABLE_UNNAMED_PERCENT) ? worst : NULL;
}

static void check_budget(const struct judge *judge, const struct budget *budget)
{
    struct check_result *result = judge->result;
    struct budget_use use = {0};
    uint64_t weight = 0;
    for (const struct measured_run *run = judge->new_runs; run < judge->end; run++) {
        budget_measure(budget, run, &use);
        weight = add_saturating(weight, run->weight);
    }
    struct verdict *verdict = add_verdict(
        result, budget->is_self ? RULE_MAX_SELF_SHARE : RULE_MAX_SHARE, budget->percent);
    verdict->pattern = arena_copy_printable(&result->strings, budget->pattern);
    verdict->value = verdict->lower = percent(use.at_least, weight);
    verdict->upper = percent(use.at_most, weight);

    conclude(result, at_most(verdict->lower, verdict->limit), "%.2f%%", verdict->lower);
    if (use.at_most > use.at_least)
        conclude(result, VERDICT_PASS, " to %.2f%%", verdict->upper);
    if (!use.functions)
        conclude(result, VERDICT_WARNING, "; the pattern matches no function%s",
                 use.matches_command ? ", only a command (a folded line's first field)" : "");
    else if (use.functions == 1)
        conclude(result, VERDICT_PASS, " in %s", use.heaviest);
    else
        conclude(result, VERDICT_PASS, " in %zu functions, most in %s", use.functions,
                 use.heaviest);
    if (verdict_passes(verdict->status) && at_most(verdict->upper, verdict->limit) != VERDICT_PASS)
        conclude(result, VERDICT_INCONCLUSIVE,
                 "; truncated stacks may hide enough to break the budget (`perf-unwind stats` "
                 "says how to record them whole)");
    const struct measured_run *unnamed = least_named(judge, judge->new_runs);
    if (!use.functions && unnamed && unnamed_percent(unnamed) > verdict->limit)
        blame_unnamed(judge, unnamed, VERDICT_INCONCLUSIVE);
}

static void set_value(struct verdict *verdict, const struct change *change)
{
    verdict->value = change_size(change);
    verdict->lower = verdict->value - change->margin;
    verdict->upper = verdict->value + change->margin;
}

static void report_regression(struct check_result *result)
{
    const struct diff_rows *rows = &result->diff.regressions;
    const struct diff_row *row = rows->items;
    set_value(array_last(&result->verdicts), &row->change);
    size_t callers = row->path->carries >= 0.5 ? row->path->length - 1 : 0;
    while (callers && strcmp(row->path->functions[callers - 1], row->function) == 0)
        callers--;
    if (callers)
        conclude(result, VERDICT_FAIL,
                 "%s > %s carries the growth: ", row->path->functions[callers - 1], row->function);
    conclude(result, VERDICT_FAIL, "%s grew from %.2f%% to %.2f%%", row->function, row->change.base,
             row->change.now);
    if (rows->count == 1 || !(++row)->is_hot_spot)
        return;
    if (really_grew(&row->change))
        conclude(result, VERDICT_FAIL, "; under it, the hot spot %s grew from %.2f%% to %.2f%%",
                 row->function, row->change.base, row->change.now);
    else
        conclude(result, VERDICT_FAIL, "; the hot spot under it is %s", row->function);
}

/* No share really grew. That is a pass only if growth of the size asked for would have shown. */
static void report_sensitivity(const struct judge *judge, const struct comparison *comparison)
{
    struct check_result *result = judge->result;
    double asked = limit_or(judge->rules, LIMIT_MAX_INCREASE, NOTABLE_GROWTH_PERCENT);
    double detectable = 100 * fmax(noise_detectable(&comparison->noise), comparison->min_change);
    conclude(result, VERDICT_PASS, "no share grew beyond the limit and the noise");
    if (at_most(detectable, asked) == VERDICT_PASS && 100 * comparison->possible_growth < asked) {
        conclude(result, VERDICT_PASS,
                 "; in a function of 10%%, growth is detectable from %+.1f points", detectable);
        return;
    }
    conclude(result, VERDICT_WARNING, ", but these runs cannot rule out %+g points: ", asked);
    const struct change *change =
        &comparison->functions[comparison->most_doubtful].by[comparison->doubtful_measure];
    if (100 * comparison->possible_growth >= asked)
        conclude(result, VERDICT_WARNING, "%s went from %.2f%% to %.2f%% (±%.2f, %s), and ",
                 comparison->tree.names.items[comparison->most_doubtful], 100 * change->base,
                 100 * change->now, 100 * change->margin, finding_name(change->finding));
    conclude(result, VERDICT_WARNING,
             "in a function of 10%%, growth is detectable from %+.1f points; add baselines, record "
             "for longer, or judge several new runs with --pool",
             detectable);
}

static void check_increase(const struct judge *judge, const struct comparison *comparison)
{
    struct check_result *result = judge->result;
    add_verdict(result, limit_name(LIMIT_MAX_INCREASE), comparison->options.min_percent)
        ->lists_regressions = true;
    const struct measured_run *unnamed = least_named(judge, judge->runs);
    double blinding = BLINDING_UNNAMED_PERCENT;
    for (const struct measured_run *run = judge->runs; run < judge->end; run++)
        blinding = fmin(blinding, unnamed_percent(run) + BLINDING_UNNAMED_SPREAD);
    if (result->diff.lost_evidence) {
        conclude(result, VERDICT_INCONCLUSIVE, "%s", result->diff.lost_evidence);
    } else if (result->diff.regressions.count) {
        report_regression(result);
    } else if (unnamed && unnamed_percent(unnamed) >= blinding) {
        conclude(result, VERDICT_INCONCLUSIVE, "functions cannot be compared");
        blame_unnamed(judge, unnamed, VERDICT_INCONCLUSIVE);
    } else {
        report_sensitivity(judge, comparison);
        if (unnamed)
            blame_unnamed(judge, unnamed, VERDICT_WARNING);
    }
}

/* Shares cannot show a uniform slowdown, so the total is given even without a limit. */
static void check_total(const struct judge *judge)
{
    struct check_result *result = judge->result;
    const struct change *total = &result->diff.total;
    struct verdict *verdict = start_rule(judge, LIMIT_MAX_TOTAL_INCREASE);
    bool has_limit = verdict != NULL;
    verdict = verdict ?: add_verdict(result, "total", NAN);
    if (!result->diff.has_total) {
        conclude(result, has_limit ? VERDICT_INCONCLUSIVE : VERDICT_WARNING,
                 "totals cannot be compared: some inputs count samples and others periods; pass "
                 "--weight samples");
        return;
    }
    set_value(verdict, total);
    conclude(result, VERDICT_PASS, "the total cost changed by %+.1f%% (±%.1f)", verdict->value,
             total->margin);
    if (!has_limit) {
        if (really_grew(total) || verdict->value >= NOTABLE_GROWTH_PERCENT)
            conclude(result, VERDICT_WARNING, ", %s the noise; for fixed work, set --%s",
                     really_grew(total) ? "beyond" : "though within",
                     limit_name(LIMIT_MAX_TOTAL_INCREASE));
    } else if (at_most(verdict->value, verdict->limit) == VERDICT_PASS) {
        if (verdict->value + total->margin / 2 > verdict->limit)
            conclude(result, VERDICT_WARNING, ", so growth beyond the limit is not ruled out");
    } else if (really_grew(total)) {
        conclude(result, VERDICT_FAIL, ", beyond the limit and the noise");
    } else {
        conclude(result, VERDICT_INCONCLUSIVE,
                 ", beyond the limit but within the noise; add baselines, or judge several new "
                 "runs with --pool");
    }
}

static void check_regression(const struct judge *judge)
{
    struct comparison_options options = {
        .min_percent = limit_or(judge->rules, LIMIT_MAX_INCREASE, DEFAULT_MIN_PERCENT),
        .noise_percent = limit_or(judge->rules, LIMIT_NOISE, DEFAULT_NOISE_PERCENT),
    };
    struct comparison comparison;
    comparison_make(&comparison, tree_draft_copy(judge->baselines), judge->runs,
                    judge->rules->baselines.count, (size_t)(judge->end - judge->runs), options);
    diff_make_regressions(&judge->result->diff, &comparison);
    check_increase(judge, &comparison);
    check_total(judge);
    comparison_free(&comparison);
}

bool check_runs(struct check_result *result, const struct rules *rules,
                const struct tree_draft *baselines, const struct measured_run *runs,
                size_t run_count)
{
    struct judge judge = {.result = result,
                          .rules = rules,
                          .baselines = baselines,
                          .runs = runs,
                          .new_runs = runs + rules->baselines.count,
                          .end = runs + run_count};
    check_each_run(&judge, check_min_samples);
    for (const struct measured_run *run = judge.new_runs; run < judge.end; run++) {
        struct error error;
        if (!run_is_comparable(runs, (size_t)(run - runs), &error)) {
            check_result_add_error(result, error.message);
            return false;
        }
        if (!run->weight) {
            add_verdict(result, "input", NAN);
            conclude(result, VERDICT_INCONCLUSIVE,
                     "%s holds no samples; check the filters, and that the program ran", run->path);
            return true;
        }
    }
    check_sizes(&judge);
    check_each_run(&judge, check_min_complete);
    check_each_run(&judge, check_max_lost);
    check_each_run(&judge, check_max_unnamed);
    ARRAY_FOREACH(budget, &rules->budgets)
        check_budget(&judge, budget);
    if (rules->baselines.count)
        check_regression(&judge);
    return true;
}
