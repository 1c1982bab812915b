#include "compare/notes.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>

enum {
    NAMES_IN_A_NOTE = 3,
};

#define NOTABLE_CUT_CHANGE 0.05

typedef bool function_test(const struct comparison *comparison, uint32_t name);

static bool has_finding(const struct comparison *comparison, uint32_t name, enum finding finding)
{
    const struct change *by = comparison->functions[name].by;
    return by[MEASURE_SELF].finding == finding || by[MEASURE_INCLUSIVE].finding == finding;
}

static bool was_moved(const struct comparison *comparison, uint32_t name)
{
    return has_finding(comparison, name, FINDING_MOVED);
}

static bool was_cut(const struct comparison *comparison, uint32_t name)
{
    return has_finding(comparison, name, FINDING_CUT);
}

static bool was_displaced(const struct comparison *comparison, uint32_t name)
{
    return has_finding(comparison, name, FINDING_DISPLACED);
}

static bool switched_inlining(const struct comparison *comparison, uint32_t name)
{
    const struct tree_source *sources = comparison->tree.sources.items;
    unsigned before = sources[0].name_uses[name];
    unsigned now = sources[comparison->baselines].name_uses[name];
    unsigned ways = USED_REAL | USED_INLINED;
    /* Folded stacks seldom mark inlined calls, so against a recording they show no change. */
    bool same_kind_of_input = !((before ^ now) & USED_IN_USER_FILE);
    return same_kind_of_input && (before & ways) && (now & ways) && !(before & now & ways) &&
           comparison->functions[name].by[MEASURE_INCLUSIVE].now >= comparison->min_change;
}

/* Appends "a, b, c and 4 more". Returns whether any function passed the test. */
static bool list_functions(struct text *note, const struct comparison *comparison,
                           function_test *test)
{
    size_t count = 0;
    for (uint32_t name = 1; name < comparison->tree.names.count; name++)
        if (test(comparison, name) && count++ < NAMES_IN_A_NOTE)
            text_printf(note, "%s%s", count > 1 ? ", " : "", comparison->tree.names.items[name]);
    if (count > NAMES_IN_A_NOTE)
        text_printf(note, " and %zu more", count - NAMES_IN_A_NOTE);
    return count > 0;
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
    return comparison->baselines < ADVISED_BASELINES;
}

static bool note_sample_counts(struct text *note, const struct comparison *comparison)
{
    for (size_t i = comparison->baselines + 1; i-- > 0;) {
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
    const double *cut = comparison->cut_shares;
    text_printf(note,
                "Truncated stacks went from %.1f%% to %.1f%%. They lack their outer frames, so "
                "this moves inclusive shares; self shares stand. Changes that it explains do not "
                "count: ",
                100 * cut[SIDE_BASE], 100 * cut[SIDE_NEW]);
    bool explains = list_functions(note, comparison, was_cut);
    text_append_string(note, explains ? "." : "none here.");
    return explains || fabs(cut[SIDE_NEW] - cut[SIDE_BASE]) >= NOTABLE_CUT_CHANGE;
}

static bool note_functions(struct text *note, const struct comparison *comparison,
                           const char *lead_in, function_test *test)
{
    text_append_string(note, lead_in);
    bool applies = list_functions(note, comparison, test);
    text_append_string(note, ".");
    return applies;
}

static bool note_moves(struct text *note, const struct comparison *comparison)
{
    return note_functions(note, comparison,
                          "Inlining or naming changed. Cost that only moved between a function "
                          "and its caller or successor does not count: ",
                          was_moved);
}

static bool note_inlining(struct text *note, const struct comparison *comparison)
{
    return note_functions(
        note, comparison,
        "Marked as inlined on one side only, and matched all the same: ", switched_inlining);
}

static bool note_displacement(struct text *note, const struct comparison *comparison)
{
    return note_functions(
        note, comparison,
        "The total fell. These have a larger share of it, but cost no more: ", was_displaced);
}

static bool note_interruptions(struct text *note, const struct comparison *comparison)
{
    const double *shares = comparison->interrupted_shares;
    text_printf(note,
                "Interrupts and page faults went from %.1f%% to %.1f%%. They follow the machine's "
                "state, so findings leave them out; the amounts shown include them.",
                100 * shares[SIDE_BASE], 100 * shares[SIDE_NEW]);
    return 100 * fabs(shares[SIDE_NEW] - shares[SIDE_BASE]) > comparison->options.min_percent;
}

void notes_add(struct diff *diff, const struct comparison *comparison)
{
    /* Each writes its note, and returns whether it applies. */
    static bool (*const writers[])(struct text *, const struct comparison *) = {
        note_events,       note_cut_stacks,    note_moves,     note_inlining,
        note_displacement, note_interruptions, note_baselines, note_sample_counts,
    };
    struct text note = {0};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        note.count = 0;
        if (writers[i](&note, comparison))
            array_push(&diff->notes, arena_copy(&diff->strings, note.items, note.count));
    }
    array_free(&note);
}
