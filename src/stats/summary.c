#include "stats/summary.h"

#include "base/numbers.h"

#include <math.h>

void summary_free(struct summary *summary)
{
    array_free(&summary->other_events);
    array_free(&summary->large_frames);
    array_free(&summary->files);
    array_free(&summary->advice);
    arena_free(&summary->strings);
}

const char *summary_keep(struct summary *summary, const char *string)
{
    return arena_copy_printable(&summary->strings, string);
}

const char *troubled_file_problem(const struct troubled_file *file)
{
    static const char *const problems[] = {
        [IMAGE_MISSING] = "missing", [IMAGE_MISMATCH] = "mismatch", [IMAGE_BROKEN] = "broken"};
    if (file->state != IMAGE_USABLE)
        return problems[file->state];
    if (file->ambiguous_samples && file->ambiguous_samples == troubled_file_cost(file))
        return "reused addresses";
    return truncated_count(file->cut) > file->unnamed_samples ? "no unwind data" : "no symbols";
}

uint64_t troubled_file_cost(const struct troubled_file *file)
{
    return MAX(truncated_count(file->cut), MAX(file->unnamed_samples, file->ambiguous_samples));
}

bool is_minor_share(const struct summary *summary, uint64_t samples)
{
    return percent(samples, summary->counts.samples) < 1;
}

uint64_t unwindable_count(const uint64_t outcomes[OUTCOME_COUNT])
{
    uint64_t count = 0;
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        count += outcome == OUTCOME_KERNEL_ONLY ? 0 : outcomes[outcome];
    return count;
}

uint64_t truncated_count(const uint64_t outcomes[OUTCOME_COUNT])
{
    uint64_t count = 0;
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        count += outcome_is_truncation(outcome) ? outcomes[outcome] : 0;
    return count;
}

enum outcome commonest_outcome(const uint64_t outcomes[OUTCOME_COUNT], enum outcome first)
{
    enum outcome commonest = first;
    for (enum outcome outcome = first; outcome < OUTCOME_COUNT; outcome++)
        commonest = outcomes[outcome] > outcomes[commonest] ? outcome : commonest;
    return commonest;
}

bool has_unwound_samples(const uint64_t outcomes[OUTCOME_COUNT])
{
    return unwindable_count(outcomes) > outcomes[OUTCOME_RECORDED_CHAIN];
}

double percent_rounded_down(uint64_t part, uint64_t whole)
{
    return whole ? floor(1000 * (double)part / (double)whole) / 10 : 0;
}

double complete_percent(const uint64_t outcomes[OUTCOME_COUNT])
{
    return percent_rounded_down(outcomes[OUTCOME_COMPLETE], unwindable_count(outcomes));
}

struct size_text size_format(uint64_t bytes)
{
    struct size_text size;
    if (bytes < 1000000)
        snprintf(size.text, sizeof size.text, "%.0f kB", ceil((double)bytes / 1e3));
    else
        snprintf(size.text, sizeof size.text, "%.1f MB", (double)bytes / 1e6);
    return size;
}
