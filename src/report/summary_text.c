#include "report/summary_text.h"

#include "base/numbers.h"

#include <inttypes.h>

void summary_write_heading(const struct summary *summary, FILE *out)
{
    fprintf(out, "%s: %" PRIu64 " sample%s", summary->path, summary->counts.samples,
            plural(summary->counts.samples));
    if (summary->event[0])
        fprintf(out, " of %s", summary->event);
    if (summary->counts.outcomes[OUTCOME_KERNEL_ONLY])
        fprintf(out, " (%" PRIu64 " kernel-only)", summary->counts.outcomes[OUTCOME_KERNEL_ONLY]);
    if (has_unwound_samples(summary->counts.outcomes))
        fprintf(out, ", %.1f%% complete", complete_percent(summary->counts.outcomes));
    if (summary->counts.samples == 0 && summary->was_filtered)
        fputs("; none passed the filters", out);
    else if (summary->sample_records == 0)
        fputs("; record for longer, or sample more often with perf record -F", out);
    fputc('\n', out);
}

static void write_waits(const struct summary *summary, FILE *out)
{
    if (!summary->is_of_derived_event) {
        if (summary->allows_off_cpu)
            fprintf(out, "  it also shows when threads wait; see that with %s--event off-cpu\n",
                    summary->allows_wall ? "--event wall or " : "");
        return;
    }
    uint64_t unsampled = summary->counts.unsampled_weight;
    uint64_t total = add_saturating(summary->counts.weight, unsampled);
    fprintf(out, "  %.3f s over all threads, of which %.1f%% is under [no-sample]\n",
            (double)total / 1e9, percent(unsampled, total));
    if (summary->command_for_waits)
        fprintf(out,
                "  no sample says where threads wait; as root, or with kernel.perf_event_paranoid "
                "at 1, record with:\n    %s\n",
                summary->command_for_waits);
}

void summary_write_notes(const struct summary *summary, FILE *out)
{
    uint64_t wanted = summary->sample_records + summary->lost_samples + summary->throttled_samples;
    if (summary->lost_samples)
        fprintf(out,
                "  lost: %" PRIu64 " sample%s (%.1f%%); record with a larger -m or a lower -F\n",
                summary->lost_samples, plural(summary->lost_samples),
                percent(summary->lost_samples, wanted));
    if (summary->throttles)
        fprintf(out,
                "  throttled: %" PRIu64 " time%s, about %" PRIu64
                " sample%s (%.1f%%); record with a lower -F\n",
                summary->throttles, plural(summary->throttles), summary->throttled_samples,
                plural(summary->throttled_samples), percent(summary->throttled_samples, wanted));
    ARRAY_FOREACH(event, &summary->other_events) {
        struct text word = {0};
        text_append_shell_word(&word, event->name);
        fprintf(out, "  another event has %" PRIu64 " sample%s; choose it with --event %s\n",
                event->samples, plural(event->samples), text_string(&word));
        array_free(&word);
    }
    write_waits(summary, out);
    if (summary->unsupported_cpu)
        fprintf(out,
                "  the %s architecture cannot be unwound, so these are the chains in the samples; "
                "record with --call-graph fp for longer ones\n",
                summary->unsupported_cpu);
    if (summary->kernel_problem)
        fprintf(out, "  %s\n", summary->kernel_problem);
    if (summary->jit_problem)
        fprintf(out, "  %s\n", summary->jit_problem);
    uint64_t ambiguous = 0;
    ARRAY_FOREACH(file, &summary->files)
        ambiguous += file->ambiguous_samples;
    if (ambiguous)
        fprintf(out,
                "  ambiguous: %" PRIu64 " sample%s (%.1f%%), in JIT code at reused addresses\n",
                ambiguous, plural(ambiguous), percent(ambiguous, summary->counts.samples));
}

/* The file in which most stacks with this outcome ended; NULL if no file is to blame. */
static const struct troubled_file *main_culprit(const struct summary *summary, enum outcome outcome)
{
    const struct troubled_file *culprit = NULL;
    ARRAY_FOREACH(file, &summary->files)
        if (file->cut[outcome] > (culprit ? culprit->cut[outcome] : 0))
            culprit = file;
    return culprit;
}

static void write_cause(const struct summary *summary, enum outcome outcome, FILE *out)
{
    uint64_t count = summary->counts.outcomes[outcome];
    fprintf(out, "  %s: %" PRIu64 " (%.1f%%), %s", outcome_name(outcome), count,
            percent(count, unwindable_count(summary->counts.outcomes)), outcome_meaning(outcome));
    const struct troubled_file *culprit = main_culprit(summary, outcome);
    if (culprit)
        fprintf(out, " (%s%s)", culprit->cut[outcome] < count ? "above all " : "",
                last_path_part(culprit->path));
    if (outcome == OUTCOME_STACK_LIMIT && summary->forecast.stitchable && !summary->was_stitched)
        fputs("; --stitch may repair it", out);
    fputc('\n', out);
}

void summary_write(const struct summary *summary, FILE *out)
{
    summary_write_heading(summary, out);
    /* Everything that lowers the share complete. */
    for (enum outcome outcome = OUTCOME_RECORDED_CHAIN; outcome < OUTCOME_COUNT; outcome++)
        if (summary->counts.outcomes[outcome] && has_unwound_samples(summary->counts.outcomes))
            write_cause(summary, outcome, out);
    summary_write_notes(summary, out);

    /* The best advice, and a runtime's switch, without which its profile says little. */
    size_t written = 0;
    for (size_t i = 0; i < summary->advice_shown && written < 2; i++) {
        const struct advice *advice = &summary->advice.items[i];
        if (!advice->samples || advice->is_minor || (written && advice->gain != GAIN_FUNCTIONS))
            continue;
        fprintf(out, "advice: %s\n", advice->text);
        if (advice->command)
            fprintf(out, "  %s\n", advice->command);
        written++;
    }
}
