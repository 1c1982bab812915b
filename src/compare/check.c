#include "compare/check.h"

#include "base/numbers.h"
#include "base/text.h"
#include "compare/budget.h"
#include "profile/summary.h"

#include <inttypes.h>
#include <math.h>

enum {
    LISTED_REGRESSIONS = 10,
};

/* Percentages are quotients: one that equals its limit may miss it by this much. */
#define ROUNDING 1e-9

struct judge {
    struct check_result *result;
    const struct rules *rules;
    const struct measured_run *runs; /* the baselines, then `run` */
    const struct measured_run *run;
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

/* Returns whether shares are worth judging. */
static bool check_size(const struct judge *judge)
{
    const struct rules *rules = judge->rules;
    if (!judge->run->weight) {
        add_verdict(judge->result, "input", NAN);
        conclude(judge->result, VERDICT_INCONCLUSIVE,
                 "it holds no samples; check the filters, and that the program ran");
        return false;
    }
    bool judges_shares = rules->budgets.count || rules->baselines.count;
    double least = fmin(limit_or(rules, LIMIT_MIN_SAMPLES, INFINITY), DEFAULT_MIN_SAMPLES);
    for (const struct measured_run *run = judge->runs; run <= judge->run; run++) {
        if ((double)run->samples >= least ||
            (run == judge->run && rules->limits[LIMIT_MIN_SAMPLES].is_set))
            continue;
        add_verdict(judge->result, "input", NAN);
        conclude(judge->result, judges_shares ? VERDICT_INCONCLUSIVE : VERDICT_WARNING,
                 "%s %s only %" PRIu64 " samples, too few to judge by; record for longer or at a "
                 "higher frequency, or accept fewer than %.0f with --min-samples",
                 run->path, run->profile->has_sample_counts ? "has" : "seems to have", run->samples,
                 least);
    }
    return true;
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
    verdict->value = percent(judge->run->unnamed_weight, judge->run->weight);
    conclude(judge->result, at_most(verdict->value, verdict->limit),
             "%.2f%% of the cost is in code without a name", verdict->value);
}

static void check_budget(const struct judge *judge, const struct budget *budget)
{
    struct check_result *result = judge->result;
    struct budget_use use = budget_measure(budget, judge->run);
    struct verdict *verdict = add_verdict(
        result, budget->is_self ? RULE_MAX_SELF_SHARE : RULE_MAX_SHARE, budget->percent);
    verdict->pattern = arena_copy_printable(&result->strings, budget->pattern);
    verdict->value = verdict->lower = percent(use.at_least, judge->run->weight);
    verdict->upper = percent(use.at_most, judge->run->weight);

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
}

static const struct diff_row *largest_doubtful_growth(const struct diff *diff)
{
    ARRAY_FOREACH(row, &diff->ranked[MEASURE_SELF])
        if (row->change.finding == FINDING_NOISE && change_size(&row->change) > 0)
            return row;
    return NULL;
}

static void check_increase(const struct judge *judge, double limit)
{
    struct check_result *result = judge->result;
    const struct diff *diff = &result->diff;
    struct verdict *verdict = add_verdict(result, limit_name(LIMIT_MAX_INCREASE), limit);
    verdict->lists_regressions = true;
    if (diff->regressions.count) {
        const struct diff_row *row = diff->regressions.items;
        verdict->value = change_size(&row->change);
        verdict->lower = verdict->value - row->change.margin;
        verdict->upper = verdict->value + row->change.margin;
        conclude(result, VERDICT_FAIL, "%s grew from %.2f%% to %.2f%%", row->function,
                 row->change.base, row->change.now);
        return;
    }
    conclude(result, VERDICT_PASS,
             "no share grew beyond the limit and the noise; a function of 10%% would show from "
             "%+.1f points",
             diff->detectable);
    const struct diff_row *row = largest_doubtful_growth(diff);
    if (row)
        conclude(result, VERDICT_PASS, "; within noise, %s went from %.2f%% to %.2f%% (±%.2f)",
                 row->function, row->change.base, row->change.now, row->change.margin);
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
    verdict->value = change_size(total);
    verdict->lower = verdict->value - total->margin;
    verdict->upper = verdict->value + total->margin;
    conclude(result, VERDICT_PASS, "the total cost changed by %+.1f%% (±%.1f)", verdict->value,
             total->margin);
    if (!has_limit || at_most(verdict->value, verdict->limit) == VERDICT_PASS)
        return;
    if (total->finding == FINDING_REAL)
        conclude(result, VERDICT_FAIL, ", beyond the limit and the noise");
    else if (total->finding == FINDING_MACHINE)
        conclude(result, VERDICT_WARNING, ", beyond the limit, but by interrupts and page faults");
    else
        conclude(result, VERDICT_WARNING, ", beyond the limit but within the noise");
}

static bool check_regression(const struct judge *judge)
{
    struct error error;
    for (const struct measured_run *run = judge->runs; run < judge->run; run++) {
        if (!runs_are_comparable(run, judge->run, &error)) {
            check_result_add_error(judge->result, error.message);
            return false;
        }
    }
    struct comparison_options options = {
        .min_percent = limit_or(judge->rules, LIMIT_MAX_INCREASE, DEFAULT_MIN_PERCENT),
        .noise_percent = limit_or(judge->rules, LIMIT_NOISE, DEFAULT_NOISE_PERCENT),
    };
    struct comparison comparison;
    comparison_make(&comparison, judge->runs, judge->rules->baselines.count, options);
    diff_make(&judge->result->diff, &comparison, LISTED_REGRESSIONS);
    comparison_free(&comparison);
    check_increase(judge, options.min_percent);
    check_total(judge);
    return true;
}

bool check_run(struct check_result *result, const struct rules *rules,
               const struct measured_run *runs)
{
    struct judge judge = {result, rules, runs, &runs[rules->baselines.count]};
    check_min_samples(&judge);
    if (!check_size(&judge))
        return true;
    check_min_complete(&judge);
    check_max_lost(&judge);
    check_max_unnamed(&judge);
    ARRAY_FOREACH(budget, &rules->budgets)
        check_budget(&judge, budget);
    return !rules->baselines.count || check_regression(&judge);
}
