#include "report/shares.h"

#include "base/numbers.h"
#include "profile/spelling.h"

#include <inttypes.h>

static void write_heading(const struct measured_run *run, FILE *out)
{
    const struct profile *profile = run->profile;
    fprintf(out, "%s: ", run->path);
    if (profile->has_sample_counts)
        fprintf(out, "%" PRIu64 " sample%s", run->samples, run->samples == 1 ? "" : "s");
    else
        fprintf(out, "a weight of %" PRIu64, run->weight);
    if (profile->event)
        fprintf(out, " of %s", profile_string(profile, profile->event));
    if (run->cut_weight)
        fprintf(out, ", %.2f%% in cut stacks", percent(run->cut_weight, run->weight));
    fputc('\n', out);
}

static void write_share(uint64_t part, uint64_t whole, FILE *out)
{
    fprintf(out, "%8.2f%%  ", percent(part, whole));
}

static void write_code(const struct ranking *ranking, const struct rank *row, FILE *out)
{
    const struct profile *profile = ranking->profile;
    const struct rank_subject *subject = &row->subject;
    const char *library = profile_string(profile, subject->library);
    const char *function = profile_string(profile, subject->function);
    if (ranking->key == BY_LIBRARY) {
        fputs(*library ? library : "[unknown]", out);
        return;
    }
    if (subject->file)
        fprintf(out, "%s:%" PRIu32 "  ", profile_string(profile, subject->file), subject->line);
    fprintf(out, "%s%s", function, row->is_ever_real ? "" : " (inlined)");
    if (*library && !subject->file && !profile_is_placeholder(function) &&
        strcmp(function, library) != 0)
        fprintf(out, "  in %s", last_path_part(library));
}

static void write_thread(const struct ranking *ranking, const struct profile_thread *thread,
                         FILE *out)
{
    if (thread->cpu != -1)
        fprintf(out, "%" PRId32, thread->cpu);
    else
        fputs(thread->comm ? profile_string(ranking->profile, thread->comm) : "[unknown]", out);
    if (thread->pid != -1)
        fprintf(out, "  %" PRId32, thread->pid);
    if (thread->tid != -1)
        fprintf(out, "/%" PRId32, thread->tid);
}

static void write_table(const struct measured_run *run, const struct ranking *ranking, size_t top,
                        FILE *out)
{
    bool is_code = ranks_code(ranking->key);
    fprintf(out, "%s%s  %s\n", is_code ? "     self  inclusive" : "    share",
            is_code && run->cut_weight ? "     hidden" : "", ranking_key_name(ranking->key));
    size_t shown = MIN(top, ranking->rows.count);
    for (const struct rank *row = ranking->rows.items; row < ranking->rows.items + shown; row++) {
        write_share(row->self, run->weight, out);
        if (is_code) {
            write_share(row->inclusive, run->weight, out);
            if (run->cut_weight)
                write_share(row->hidden, run->weight, out);
            write_code(ranking, row, out);
        } else {
            write_thread(ranking, &row->subject.thread, out);
        }
        fputc('\n', out);
    }
    if (shown < ranking->rows.count)
        fprintf(out, "  and %zu more; --top 0 lists all\n", ranking->rows.count - shown);
}

void ranking_write_text(const struct measured_run *run, struct ranking *ranking, size_t top,
                        FILE *out)
{
    write_heading(run, out);
    if (!ranking->rows.count)
        return;
    fputs(ranking->key == BY_FUNCTION ? "\nBy self share\n" : "\n", out);
    write_table(run, ranking, top, out);
    if (ranking->key == BY_FUNCTION) {
        ranking_sort_by_inclusive(ranking);
        fputs("\nBy inclusive share\n", out);
        write_table(run, ranking, top, out);
    }
    if (run->cut_weight && ranks_code(ranking->key))
        fputs("\nhidden: the most that cut stacks could add to the inclusive share\n", out);
}

static void write_tree(const struct measured_run *run, const struct relatives_report *report,
                       const struct relatives *relatives, FILE *out)
{
    const struct relative *function = relatives->branches.items;
    fprintf(out, "\n   of all      of it  %s\n", relation_name(report->relation));
    ARRAY_FOREACH(branch, &relatives->branches) {
        write_share(branch->weight, run->weight, out);
        write_share(branch->weight, function->weight, out);
        fprintf(out, "%*s%s%s%s%s", 2 * (int)branch->depth, "",
                branch->is_marker ? MARKER_PREFIX : "", report->tree->names.items[branch->name],
                branch->is_marker ? "]" : "", branch->repeats ? " (recursion)" : "");
        if (branch == function && relatives->hidden)
            fprintf(out, " (cut stacks may hide %.2f%% more)",
                    percent(relatives->hidden, run->weight));
        fputc('\n', out);
    }
}

void relatives_write_text(const struct measured_run *run, const struct relatives_report *report,
                          FILE *out)
{
    write_heading(run, out);
    ARRAY_FOREACH(relatives, &report->functions)
        write_tree(run, report, relatives, out);
    if (report->matches > report->functions.count)
        fprintf(out, "\nThe names of %zu more functions match; --top 0 shows all.\n",
                report->matches - report->functions.count);
}
