#include "profile/summary.h"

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
    struct text printable = {0};
    text_append_printable(&printable, string, strlen(string));
    const char *copy = arena_copy(&summary->strings, printable.items, printable.count);
    array_free(&printable);
    return copy;
}

const char *troubled_file_problem(const struct troubled_file *file)
{
    static const char *const problems[] = {
        [IMAGE_MISSING] = "missing", [IMAGE_MISMATCH] = "mismatch", [IMAGE_BROKEN] = "broken"};
    if (file->state != IMAGE_USABLE)
        return problems[file->state];
    return truncated_count(file->cut) > file->unnamed_samples ? "no unwind data" : "no symbols";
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
