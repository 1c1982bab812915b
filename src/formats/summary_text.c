#include "formats/summary_text.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <math.h>

void summary_write_heading(const struct summary *summary, FILE *out)
{
    fprintf(out, "%s: %" PRIu64 " sample%s", summary->path, summary->samples,
            summary->samples == 1 ? "" : "s");
    if (summary->event[0])
        fprintf(out, " of %s", summary->event);
    uint64_t unwindable = unwindable_count(summary->outcomes);
    /* Rounded down, so that 100% means all. */
    if (unwindable > summary->outcomes[OUTCOME_RECORDED_CHAIN])
        fprintf(out, ", %.1f%% complete",
                floor(10 * percent(summary->outcomes[OUTCOME_COMPLETE], unwindable)) / 10);
    if (summary->samples == 0 && summary->was_filtered)
        fputs("; none passed the filters", out);
    else if (summary->sample_records == 0)
        fputs("; record for longer, or sample more often with perf record -F", out);
    fputc('\n', out);
}

void summary_write_notes(const struct summary *summary, FILE *out)
{
    uint64_t wanted = summary->sample_records + summary->lost_samples + summary->throttled_samples;
    if (summary->lost_samples)
        fprintf(out,
                "  lost: %" PRIu64 " samples (%.1f%%); record with a larger -m or a lower -F\n",
                summary->lost_samples, percent(summary->lost_samples, wanted));
    if (summary->throttles)
        fprintf(out,
                "  throttled: %" PRIu64 " times, about %" PRIu64
                " samples (%.1f%%); record with a lower -F\n",
                summary->throttles, summary->throttled_samples,
                percent(summary->throttled_samples, wanted));
    ARRAY_FOREACH(event, &summary->other_events) {
        struct text word = {0};
        text_append_shell_word(&word, event->name);
        fprintf(out,
                "  not shown: %" PRIu64 " samples of another event; see them with --event %s\n",
                event->samples, text_string(&word));
        array_free(&word);
    }
    if (summary->unsupported_cpu)
        fprintf(out,
                "  the %s architecture cannot be unwound, so these are the chains in the samples; "
                "record with --call-graph fp for longer ones\n",
                summary->unsupported_cpu);
    if (summary->kernel_problem)
        fprintf(out, "  %s\n", summary->kernel_problem);
}

void summary_write(const struct summary *summary, FILE *out)
{
    summary_write_heading(summary, out);
    uint64_t unwindable = unwindable_count(summary->outcomes);
    for (enum outcome outcome = OUTCOME_STITCHED; outcome < OUTCOME_COUNT; outcome++) {
        uint64_t count = summary->outcomes[outcome];
        bool suggests_stitching = outcome == OUTCOME_STACK_LIMIT && !summary->was_stitched;
        if (count)
            fprintf(out, "  %s: %" PRIu64 " (%.1f%%), %s%s\n", outcome_name(outcome), count,
                    percent(count, unwindable), outcome_meaning(outcome),
                    suggests_stitching ? "; --stitch may repair it" : "");
    }
    summary_write_notes(summary, out);

    /* Advice that would win next to nothing is left to `stats`. */
    ARRAY_FOREACH(advice, &summary->advice) {
        if (percent(advice->samples, summary->samples) < 1)
            continue;
        fprintf(out, "advice: %s\n", advice->text);
        if (advice->command)
            fprintf(out, "  %s\n", advice->command);
        return;
    }
}
