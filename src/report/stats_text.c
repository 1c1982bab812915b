#include "base/numbers.h"
#include "report/stats.h"
#include "report/summary_text.h"
#include "stats/breakdown.h"

#include <inttypes.h>

enum {
    ROWS_SHOWN = 8,
    SEARCHES_SHOWN = 3,     /* of absent files; one is shown of those that lack only symbols */
    FIRST_BYTES_BUCKET = 8, /* 256 */
    BAR_WIDTH = 40,
    NAME_WIDTH = 110,
};

static void write_more(size_t count, size_t shown, FILE *out)
{
    if (count > shown)
        fprintf(out, "  and %zu more; --json lists all\n", count - shown);
}

/* Shortens a long name at a character's boundary. */
static void write_function(const char *name, const char *file, FILE *out)
{
    size_t length = strlen(name);
    size_t shown = MIN(length, NAME_WIDTH);
    while (shown < length && ((unsigned char)name[shown] & 0xc0) == 0x80)
        shown--;
    fprintf(out, "%.*s%s", (int)shown, name, shown < length ? "..." : "");
    if (file && !profile_is_placeholder(name))
        fprintf(out, " (%s)", last_path_part(file));
    fputc('\n', out);
}

static void write_share(const uint64_t amounts[OUTCOME_COUNT], enum outcome outcome, FILE *out)
{
    if (outcome == OUTCOME_KERNEL_ONLY)
        fprintf(out, " %7s", "-");
    else
        fprintf(out, " %6.1f%%",
                outcome == OUTCOME_COMPLETE ? complete_percent(amounts)
                                            : percent(amounts[outcome], unwindable_count(amounts)));
}

static void write_outcome(const struct summary *summary, enum outcome outcome, FILE *out)
{
    fprintf(out, "  %-16s %9" PRIu64, outcome_name(outcome), summary->counts.outcomes[outcome]);
    write_share(summary->counts.outcomes, outcome, out);
    write_share(summary->counts.outcome_weights, outcome, out);
    fprintf(out, " %9" PRIu64 "  %s\n", summary->counts.examples[outcome],
            outcome_meaning(outcome));
}

static enum outcome main_cause(const uint64_t samples[OUTCOME_COUNT])
{
    return commonest_outcome(samples, OUTCOME_STACK_LIMIT);
}

static void write_outcomes(const struct summary *summary, FILE *out)
{
    fprintf(out, "\n%-18s %9s %7s %7s %9s\n", "Outcomes", "samples", "share", "weight", "example");
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        if (summary->counts.outcomes[outcome])
            write_outcome(summary, outcome, out);
    if (truncated_count(summary->counts.outcomes))
        fprintf(out, "  See an example with: perf-unwind explain --sample %" PRIu64 " %s\n",
                summary->counts.examples[main_cause(summary->counts.outcomes)], summary->arguments);
}

static void write_advice(const struct summary *summary, FILE *out)
{
    if (summary->advice.count)
        fputs("\nAdvice\n", out);
    for (size_t i = 0; i < summary->advice_shown; i++) {
        const struct advice *advice = &summary->advice.items[i];
        fprintf(out, "  %zu. %s", i + 1, advice->text);
        if (advice->samples)
            fprintf(out, " (wins %s%" PRIu64 " sample%s)",
                    advice->gain == GAIN_STACKS ? "" : "names in ", advice->samples,
                    plural(advice->samples));
        fputc('\n', out);
        if (advice->command)
            fprintf(out, "       %s\n", advice->command);
    }
    write_more(summary->advice.count, summary->advice_shown, out);
}

static void write_forecast_point(const struct forecast *forecast, struct forecast_point point,
                                 FILE *out)
{
    fprintf(out, "  dwarf,%-10" PRIu32 " %8.1f%% %12s", point.stack_size, point.complete_percent,
            size_format(point.file_size).text);
    if (forecast_is_range(point))
        fprintf(out, "  or as little as %.1f%%", point.least_percent);
    fprintf(out, "%s%s\n", point.stack_size == forecast->recorded_size ? "  as recorded" : "",
            point.stack_size == forecast->recommended.stack_size ? "  recommended" : "");
}

static void write_forecast(const struct forecast *forecast, FILE *out)
{
    if (!forecast->recorded_size)
        return;
    fprintf(out, "\n%-18s %9s %12s\n", "Dump size", "complete", "file");
    uint32_t recommended = forecast->recommended.stack_size;
    uint32_t previous = 0;
    for (size_t i = 0; i < FORECAST_SIZES; i++) {
        if (previous < recommended && recommended < forecast->points[i].stack_size)
            write_forecast_point(forecast, forecast->recommended, out);
        write_forecast_point(forecast, forecast->points[i], out);
        previous = forecast->points[i].stack_size;
    }
    if (forecast->is_lower_bound)
        fputs("  The base of some stacks was never seen, so the size needed is a lower bound.\n",
              out);
}

static void write_large_frames(const struct summary *summary, FILE *out)
{
    uint64_t total = 0;
    ARRAY_FOREACH(frame, &summary->large_frames)
        total += frame->total_bytes;
    if (total)
        fputs("\nFrames that fill the dumps of cut stacks\n    share     bytes    frames\n", out);
    for (size_t i = 0; i < MIN(summary->large_frames.count, ROWS_SHOWN); i++) {
        const struct large_frame *frame = &summary->large_frames.items[i];
        fprintf(out, "  %6.1f%% %9" PRIu64 " %9" PRIu64 "  ", percent(frame->total_bytes, total),
                frame->frame_size, frame->frames);
        write_function(frame->function, frame->file, out);
    }
}

static void write_tasks(const struct profile *profile, enum grouping grouping, const char *title,
                        FILE *out)
{
    struct groups groups = break_down(profile, grouping);
    fprintf(out, "\n%-18s %9s %9s %9s\n", title, "samples", "complete", "cut");
    for (size_t i = 0; i < MIN(groups.count, ROWS_SHOWN); i++) {
        const struct group *group = &groups.items[i];
        uint64_t cut = truncated_count(group->samples);
        fprintf(out, "  %-16" PRId32 " %9" PRIu64,
                grouping == GROUP_BY_THREAD ? group->tid : group->pid,
                unwindable_count(group->samples) + group->samples[OUTCOME_KERNEL_ONLY]);
        if (has_unwound_samples(group->samples))
            fprintf(out, " %8.1f%%", complete_percent(group->samples));
        else
            fprintf(out, " %9s", "-");
        fprintf(out, " %9" PRIu64 "  %s", cut, group->name);
        if (cut)
            fprintf(out, " (cut most often by %s)", outcome_name(main_cause(group->samples)));
        fputc('\n', out);
    }
    write_more(groups.count, ROWS_SHOWN, out);
    array_free(&groups);
}

static int compare_by_outcome(const void *left, const void *right, void *outcome)
{
    const struct group *a = *(const struct group *const *)left;
    const struct group *b = *(const struct group *const *)right;
    enum outcome cause = *(enum outcome *)outcome;
    return a->samples[cause] != b->samples[cause] ? COMPARE(b->samples[cause], a->samples[cause])
                                                  : COMPARE(a, b);
}

/* Cause by cause, so that a rare cause is not crowded out by a common one. */
static void write_culprits(const struct profile *profile, enum grouping grouping, const char *title,
                           FILE *out)
{
    struct groups groups = break_down(profile, grouping);
    ARRAY(const struct group *) ranked = {0};
    fprintf(out, "\n%-18s %9s\n", title, "samples");
    for (enum outcome cause = OUTCOME_STACK_LIMIT; cause < OUTCOME_COUNT; cause++) {
        ranked.count = 0;
        ARRAY_FOREACH(group, &groups)
            if (group->samples[cause])
                array_push(&ranked, group);
        if (ranked.count)
            qsort_r(ranked.items, ranked.count, sizeof *ranked.items, compare_by_outcome, &cause);
        for (size_t i = 0; i < MIN(ranked.count, ROWS_SHOWN / 2); i++) {
            const struct group *group = ranked.items[i];
            fprintf(out, "  %-16s %9" PRIu64 "  ", outcome_name(cause), group->samples[cause]);
            write_function(group->name, group->file, out);
        }
    }
    array_free(&ranked);
    array_free(&groups);
}

static void write_file(const struct troubled_file *file, bool shows_search, FILE *out)
{
    uint64_t cut = truncated_count(file->cut);
    fprintf(out, "  %s: %s", file->path, troubled_file_problem(file));
    if (cut)
        fprintf(out, "; %" PRIu64 " cut stack%s", cut, plural(cut));
    if (file->unnamed_samples)
        fprintf(out, "; %" PRIu64 " sample%s with unnamed frames", file->unnamed_samples,
                plural(file->unnamed_samples));
    if (file->ambiguous_samples)
        fprintf(out, "; %" PRIu64 " sample%s with ambiguous frames", file->ambiguous_samples,
                plural(file->ambiguous_samples));
    fputc('\n', out);
    if (file->build_id[0])
        fprintf(out, "    build id %s\n", file->build_id);
    for (const char *line = file->search_log; shows_search && *line; line = strchr(line, '\n') + 1)
        fprintf(out, "    looked at %.*s\n", (int)strcspn(line, "\n"), line);
}

/* A search is long and much the same for every file, so only those that cost much show theirs. */
static void write_files(const struct summary *summary, FILE *out)
{
    if (!summary->files.count)
        return;
    fputs("\nFiles that cost stacks or names\n", out);
    size_t absent = 0;
    size_t stripped = 0;
    bool hid_search = false;
    for (size_t i = 0; i < MIN(summary->files.count, ROWS_SHOWN); i++) {
        const struct troubled_file *file = &summary->files.items[i];
        bool is_absent = file->state != IMAGE_USABLE;
        uint64_t cost = is_absent ? troubled_file_cost(file) : file->unnamed_samples;
        bool shows_search = *file->search_log && !is_minor_share(summary, cost) &&
                            (is_absent ? absent++ < SEARCHES_SHOWN : stripped++ == 0);
        write_file(file, shows_search, out);
        hid_search |= *file->search_log && !shows_search;
    }
    write_more(summary->files.count, ROWS_SHOWN, out);
    if (hid_search)
        fputs("  --json lists where each file was looked for\n", out);
}

static void write_methods(const struct summary *summary, FILE *out)
{
    uint64_t total = 0;
    for (enum method method = 0; method < METHOD_COUNT; method++)
        total += summary->counts.methods[method];
    if (total)
        fprintf(out, "\n%-18s %9s\n", "Methods", "steps");
    for (enum method method = 0; method < METHOD_COUNT; method++)
        if (summary->counts.methods[method])
            fprintf(out, "  %-16s %9" PRIu64 " %6.1f%%\n", method_name(method),
                    summary->counts.methods[method],
                    percent(summary->counts.methods[method], total));
}

/* Buckets below `lowest` are added to that one. */
static void write_histogram(const char *title, const uint64_t counts[HISTOGRAM_BUCKETS],
                            size_t lowest, FILE *out)
{
    uint64_t buckets[HISTOGRAM_BUCKETS] = {0};
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++)
        buckets[MAX(i, lowest)] += counts[i];
    uint64_t tallest = 0;
    size_t first = HISTOGRAM_BUCKETS;
    size_t last = 0;
    for (size_t i = 0; i < HISTOGRAM_BUCKETS; i++) {
        tallest = MAX(tallest, buckets[i]);
        first = buckets[i] ? MIN(first, i) : first;
        last = buckets[i] ? i : last;
    }
    if (tallest)
        fprintf(out, "\n%s\n", title);
    for (size_t i = first; i <= last; i++) {
        fprintf(out, "  up to %-10u %9" PRIu64 "%s", 1U << i, buckets[i], buckets[i] ? "  " : "");
        for (uint64_t drawn = 0; drawn * tallest < buckets[i] * BAR_WIDTH; drawn++)
            fputc('#', out);
        fputc('\n', out);
    }
}

void stats_write_text(const struct summary *summary, const struct profile *profile, FILE *out)
{
    summary_write_heading(summary, out);
    summary_write_notes(summary, out);
    if (summary->counts.samples == 0)
        return;
    write_outcomes(summary, out);
    write_advice(summary, out);
    if (has_unwound_samples(summary->counts.outcomes))
        write_forecast(&summary->forecast, out);
    write_large_frames(summary, out);
    if (truncated_count(summary->counts.outcomes)) {
        write_culprits(profile, GROUP_BY_FUNCTION, "Last function", out);
        write_culprits(profile, GROUP_BY_FILE, "Last file", out);
    }
    write_tasks(profile, GROUP_BY_PROCESS, "Processes", out);
    write_tasks(profile, GROUP_BY_THREAD, "Threads", out);
    write_methods(summary, out);
    write_histogram("Depth in user frames", summary->counts.depths, 0, out);
    write_histogram("Bytes of stack that complete stacks needed", summary->counts.stack_use,
                    FIRST_BYTES_BUCKET, out);
    write_files(summary, out);
}
