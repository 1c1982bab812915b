#include "compare/comparison.h"

#include "compare/measuring.h"
#include "compare/moves.h"

#include <math.h>

/* One change is the likelier cause of another if it is this much sharper. */
#define CLEARLY_SHARPER 1.2

/* Factors for new shares that take out their rise from other code getting cheaper. */
struct displacement {
    double shown;     /* the total fell to match */
    double possible;  /* it may have, within its noise */
    double sharpness; /* of the largest real fall, which is behind `possible` */
};

const char *measure_name(enum measure measure)
{
    return measure == MEASURE_SELF ? "self" : "inclusive";
}

const char *finding_name(enum finding finding)
{
    static const char *const names[] = {
        [FINDING_SMALL] = "small",         [FINDING_NOISE] = "noise",
        [FINDING_MOVED] = "moved",         [FINDING_CUT] = "cut-stacks",
        [FINDING_DISPLACED] = "displaced", [FINDING_INTERRUPTS] = "interrupts",
        [FINDING_REAL] = "real",
    };
    return names[finding];
}

const char *finding_meaning(enum finding finding)
{
    static const char *const meanings[] = {
        [FINDING_NOISE] = "within its margin, whatever its size",
        [FINDING_SMALL] = "beyond its margin, but under --min-change",
        [FINDING_MOVED] =
            "its cost moved to or from another function, through inlining or renaming",
        [FINDING_CUT] = "more or fewer truncated stacks hide the function",
        [FINDING_DISPLACED] = "its share rose only because other functions got cheaper",
        [FINDING_INTERRUPTS] = "it comes from interrupts or the kernel's page allocator",
        [FINDING_REAL] = "beyond its margin and --min-change, and nothing explains it",
    };
    return meanings[finding];
}

/* When one function gets cheaper, the shares of all others rise, though they cost what they did. */
static struct displacement find_displacement(const struct comparison *comparison)
{
    double rest_before = 1;
    double rest_now = 1;
    double after_fall = 1;
    double fall = 0;
    for (size_t name = 0; name < comparison->tree.names.count; name++) {
        const struct function_change *function = &comparison->functions[name];
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            const struct change *change = &function->by[measure];
            double base = change->base + function->moved[measure];
            if (measure == MEASURE_SELF && base - change->now > change->margin / 2) {
                rest_before -= base;
                rest_now -= change->now;
            }
            if (change->finding == FINDING_REAL && (1 - base) < after_fall * (1 - change->now)) {
                fall = -sharpness(function, measure);
                after_fall = (1 - base) / (1 - change->now);
            }
        }
    }
    const struct change *total = &comparison->total;
    return (struct displacement){
        .shown = fmin(fmax(total->now, fmin(rest_before / rest_now, after_fall)), 1),
        .possible = fmin(fmax(total->now - total->margin, after_fall), 1),
        .sharpness = fall,
    };
}

/* Sets the finding. Returns the most that the function may have grown, at half the margin. */
static double judge(const struct comparison *comparison, struct function_change *function,
                    enum measure measure, struct displacement displacement)
{
    double scale = displacement.shown;
    if (displacement.sharpness > CLEARLY_SHARPER * sharpness(function, measure))
        scale = fmin(scale, displacement.possible);
    struct change *change = &function->by[measure];
    double direction = change_size(change) < 0 ? -1 : 1;
    double size = fabs(change_size(change));
    double revealed = measure == MEASURE_INCLUSIVE ? function->revealed : 0;
    const double parts[FINDING_REAL] = {
        [FINDING_MOVED] = fmin(direction * function->moved[measure], size),
        [FINDING_CUT] = direction * revealed,
        [FINDING_DISPLACED] = direction * change->now * (1 - scale),
        [FINDING_INTERRUPTS] = size - direction * function->own[measure],
    };
    enum finding chief = FINDING_MOVED;
    double explained = 0;
    for (enum finding part = FINDING_MOVED; part < FINDING_REAL; part++) {
        explained += fmax(parts[part], 0);
        chief = parts[part] > parts[chief] ? part : chief;
    }
    /* An outermost frame that nothing replaces is only missing from the other side's stacks. */
    chief = chief == FINDING_MOVED && !function->partner ? FINDING_CUT : chief;
    /* Cost that changed hands brings along the noise that it had under its former name. */
    double margin = change->margin;
    if (parts[FINDING_MOVED] > size / 2)
        margin = hypot(margin, comparison->functions[function->partner].by[measure].margin);

    /* A move does not count if the explanations together cover less than half of the change. */
    bool is_explained = explained >= size / 2;
    double left = size - explained + (is_explained ? 0 : fmax(parts[FINDING_MOVED], 0));
    if (size <= change->margin)
        change->finding = FINDING_NOISE;
    else if (!is_large(comparison, size))
        change->finding = FINDING_SMALL;
    else if (is_explained)
        change->finding = is_large(comparison, left) && left > margin ? FINDING_REAL : chief;
    else
        change->finding = left > margin ? FINDING_REAL : FINDING_NOISE;

    return change->now * displacement.shown - change->base - function->moved[measure] +
           fmax(-revealed, 0) + margin / 2;
}

static void judge_functions(struct comparison *comparison, struct displacement displacement)
{
    comparison->possible_growth = 0;
    for (uint32_t name = 1; name < comparison->tree.names.count; name++) {
        struct function_change *function = &comparison->functions[name];
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
            double growth = judge(comparison, function, measure, displacement);
            growth = fmin(growth, 1 - function->by[measure].base);
            if (function->by[measure].now > 0 && growth > comparison->possible_growth) {
                comparison->most_doubtful = name;
                comparison->doubtful_measure = measure;
                comparison->possible_growth = growth;
            }
        }
    }
}

void comparison_make(struct comparison *comparison, struct tree_draft draft,
                     const struct measured_run *runs, size_t baselines, size_t run_count,
                     struct comparison_options options)
{
    *comparison = (struct comparison){
        .options = options, .runs = runs, .baselines = baselines, .run_count = run_count};
    for (size_t i = draft.sources.count; i < run_count; i++)
        tree_draft_add(&draft, runs[i].profile);
    call_tree_finish(&comparison->tree, &draft);
    measure_runs(comparison);
    moves_find(comparison);
    judge_functions(comparison, (struct displacement){.shown = 1, .possible = 1});
    if (!options.absolute && comparison->has_total)
        judge_functions(comparison, find_displacement(comparison));
}

void comparison_free(struct comparison *comparison)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        free(comparison->self_weights[side]);
    free(comparison->functions);
    call_tree_free(&comparison->tree);
}
