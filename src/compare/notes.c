#include "compare/notes.h"

#include "base/numbers.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    NAMES_IN_A_NOTE = 3,
};

#define NOTABLE_CUT_POINTS 5
#define NOTABLE_FILELESS_PERCENT 1

static const char *const explanations[FINDING_REAL] = {
    [FINDING_MOVED] = "Inlining or naming changed. Cost that only moved between a function and its "
                      "caller or successor does not count: ",
    [FINDING_DISPLACED] = "Other code got cheaper. These have a larger share, but cost no more: ",
    [FINDING_INTERRUPTS] = "Interrupts and page allocation depend on the machine's state, so "
                           "changes that come from them do not count: ",
};

/* Appends "a, b, c and 4 more.". Returns whether any function has the finding. */
static bool list_functions(struct text *note, const struct comparison *comparison,
                           enum finding finding)
{
    size_t count = 0;
    for (uint32_t name = 1; name < comparison->tree.names.count; name++) {
        const struct change *by = comparison->functions[name].by;
        if ((by[MEASURE_SELF].finding == finding || by[MEASURE_INCLUSIVE].finding == finding) &&
            count++ < NAMES_IN_A_NOTE)
            text_printf(note, "%s%s", count > 1 ? ", " : "", comparison->tree.names.items[name]);
    }
    if (count > NAMES_IN_A_NOTE)
        text_printf(note, " and %zu more", count - NAMES_IN_A_NOTE);
    text_append_string(note, count ? "." : "none here.");
    return count > 0;
}

static bool note_lost_evidence(struct text *note, const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->run_count; i++) {
        const struct measured_run *run = &comparison->runs[i];
        double cut = percent(run->fileless.weight, run->weight);
        if (cut >= NOTABLE_FILELESS_PERCENT) {
            text_printf(note,
                        "The %s %s lost %.1f%% of its stacks because %s is missing or is another "
                        "build. Give the recorded file with --symfs, or save each run as pprof "
                        "before you rebuild.",
                        i < comparison->baselines ? "baseline" : "new run", run->path, cut,
                        run->fileless.file);
            return true;
        }
    }
    for (uint32_t name = 1; name < comparison->tree.names.count; name++) {
        const struct function_change *function = &comparison->functions[name];
        for (const struct change *by = function->by; by < function->by + MEASURE_COUNT; by++) {
            if (by->finding > FINDING_SMALL && function->lost_names / change_size(by) >= 0.5) {
                bool in_new = function->lost_names > 0;
                text_printf(note,
                            "The %s no names for code in %s that the %s. Record both sides with "
                            "that file's symbols, or give its debug file with --debug-dir.",
                            in_new ? "new run has" : "baselines have",
                            comparison->tree.names.items[name],
                            in_new ? "baselines name" : "new run names");
                return true;
            }
        }
    }
    return false;
}

static bool note_baselines(struct text *note, const struct comparison *comparison)
{
    if (comparison->baselines == 1)
        text_append_string(note, "One baseline cannot show how much runs vary");
    else
        text_printf(note, "%zu baselines show little of how much runs vary", comparison->baselines);
    text_printf(note,
                ", so a noise floor of %.3g%% of each function's cost is assumed. Give %d "
                "baselines to find smaller changes.",
                100 * comparison->noise.floor, ADVISED_BASELINES);
    return comparison->run_count <= ADVISED_BASELINES;
}

static bool note_sample_counts(struct text *note, const struct comparison *comparison)
{
    for (size_t i = comparison->run_count; i-- > 0;) {
        const struct measured_run *run = &comparison->runs[i];
        if (!run->profile->has_sample_counts) {
            text_printf(note,
                        "%s holds no sample counts. Shares are exact, but margins rest on a guess "
                        "from its weights: %" PRIu64 " samples. If the weights are sample counts, "
                        "pass --weight samples; pprof files keep both.",
                        run->path, run->samples);
            return true;
        }
    }
    return false;
}

static bool note_events(struct text *note, const struct comparison *comparison)
{
    const struct profile *base = comparison->runs[0].profile;
    const struct profile *now = comparison->runs[comparison->baselines].profile;
    const char *base_event = profile_string(base, base->event);
    const char *new_event = profile_string(now, now->event);
    text_printf(note,
                "The event changed from %s to %s, which may count other code, such as the kernel.",
                base_event, new_event);
    return *base_event && *new_event && strcmp(base_event, new_event) != 0;
}

static bool note_cut_stacks(struct text *note, const struct comparison *comparison)
{
    const double *cut = comparison->cut_percent;
    text_printf(note,
                "Truncated stacks went from %.1f%% to %.1f%%, as far as the inputs show. They lack "
                "their outer frames, so this changes inclusive shares but not self shares. Changes "
                "that it explains do not count: ",
                cut[SIDE_BASE], cut[SIDE_NEW]);
    return list_functions(note, comparison, FINDING_CUT) ||
           fabs(cut[SIDE_NEW] - cut[SIDE_BASE]) >= NOTABLE_CUT_POINTS;
}

static void add_note(struct diff *diff, struct text *note, bool applies)
{
    if (applies)
        array_push(&diff->notes, arena_copy(&diff->strings, note->items, note->count));
    note->count = 0;
}

void notes_add(struct diff *diff, const struct comparison *comparison)
{
    struct text note = {0};
    add_note(diff, &note, note_lost_evidence(&note, comparison));
    /* If one side lost names or stacks, the other explanations would only mislead. */
    if (diff->notes.count) {
        diff->lost_evidence = diff->notes.items[0];
    } else {
        add_note(diff, &note, note_events(&note, comparison));
        add_note(diff, &note, note_cut_stacks(&note, comparison));
        for (enum finding finding = 0; finding < FINDING_REAL; finding++)
            if (explanations[finding]) {
                text_append_string(&note, explanations[finding]);
                add_note(diff, &note, list_functions(&note, comparison, finding));
            }
        add_note(diff, &note, note_baselines(&note, comparison));
        add_note(diff, &note, note_sample_counts(&note, comparison));
    }
    array_free(&note);
}
