/* The diff's two forms for people: plain text and Markdown. */
#include "report/diff_report.h"

#include "base/text.h"
#include "report/markup.h"

#include <inttypes.h>
#include <math.h>

enum {
    SHOWN_CALLERS = 5,
};

struct amount_text {
    char text[40];
};

struct row_text {
    struct amount_text change, margin, base, now;
};

struct section {
    const char *title;
    const struct diff_rows *rows;
};

enum {
    SECTION_COUNT = 4,
};

static struct section section_of(const struct diff *diff, size_t index)
{
    bool shares = diff->unit == UNIT_PERCENT;
    const struct section sections[SECTION_COUNT] = {
        {shares ? "Self share" : "Self cost", &diff->ranked[MEASURE_SELF]},
        {shares ? "Inclusive share" : "Inclusive cost", &diff->ranked[MEASURE_INCLUSIVE]},
        {"Added", &diff->added},
        {"Vanished", &diff->vanished},
    };
    return sections[index];
}

/* A difference of shares is in points, which go without a sign of their unit. */
static struct amount_text format_amount(const char *prefix, double value, enum diff_unit unit,
                                        bool is_difference)
{
    struct amount_text amount;
    if (unit == UNIT_PERCENT)
        snprintf(amount.text, sizeof amount.text, "%s%.2f%s", prefix, value,
                 is_difference ? "" : "%");
    else if (unit == UNIT_NANOSECONDS)
        snprintf(amount.text, sizeof amount.text, "%s%.1fms", prefix, value / 1e6);
    else
        snprintf(amount.text, sizeof amount.text, "%s%.0f", prefix, value);
    return amount;
}

static struct row_text format_row(const struct diff *diff, const struct change *change)
{
    double size = change_size(change);
    return (struct row_text){
        .change = format_amount(size < 0 ? "-" : "+", fabs(size), diff->unit, true),
        .margin = format_amount("", change->margin, diff->unit, true),
        .base = format_amount("", change->base, diff->unit, false),
        .now = format_amount("", change->now, diff->unit, false),
    };
}

/* The row's callers, outermost first; of a ranked row, the nearest. The caller frees the string. */
static char *format_path(const struct diff_row *row, bool is_regression)
{
    size_t callers = row->path->length - 1;
    size_t first = !is_regression && callers > SHOWN_CALLERS ? callers - SHOWN_CALLERS : 0;
    struct text path = {0};
    text_append_string(&path, first || !row->path->reaches_root ? "... > " : "");
    for (size_t i = first; i < callers; i++)
        text_printf(&path, "%s%s", i > first ? " > " : "", row->path->functions[i]);
    text_string(&path);
    return path.items;
}

static bool shows_path(const struct diff_row *row)
{
    return row->path && row->path->length > 1 && !row->partner;
}

void diff_rows_write_text(const struct diff *diff, const struct diff_rows *rows, const char *indent,
                          FILE *out)
{
    static const char columns[] = "%s%10s %9s %9s %9s  %-10s  %s";
    bool lists_regressions = rows == &diff->regressions;
    fprintf(out, columns, indent, "change", "margin", "base", "new",
            lists_regressions ? "share" : "finding", "function\n");
    ARRAY_FOREACH(row, rows) {
        struct row_text text = format_row(diff, &row->change);
        fprintf(out, columns, indent, text.change.text, text.margin.text, text.base.text,
                text.now.text,
                lists_regressions ? measure_name(row->measure) : finding_name(row->change.finding),
                row->function);
        fputs(row->is_hot_spot ? " (its hot spot)" : "", out);
        if (row->partner)
            fprintf(out, " (%s %s)", change_size(&row->change) > 0 ? "from" : "to", row->partner);
        fputc('\n', out);
        if (shows_path(row)) {
            char *path = format_path(row, lists_regressions);
            fprintf(out, columns, indent, "", "", "", "", "", "");
            fprintf(out, "  %.0f%% of it under %s\n", 100 * row->path->carries, path);
            free(path);
        }
    }
    if (rows->omitted)
        fprintf(out, "%s    and %zu smaller\n", indent, rows->omitted);
}

void diff_rows_write_markdown(const struct diff *diff, const struct diff_rows *rows, FILE *out)
{
    bool lists_regressions = rows == &diff->regressions;
    fprintf(out, "| Function | Change | Base | New | %s | Through |\n|---|--:|--:|--:|---|---|\n",
            lists_regressions ? "Share" : "Finding");
    ARRAY_FOREACH(row, rows) {
        struct row_text text = format_row(diff, &row->change);
        fputs("| ", out);
        write_markdown_code(out, row->function);
        fputs(row->is_hot_spot ? " (its hot spot)" : "", out);
        fprintf(out, " | %s ± %s | %s | %s | %s | ", text.change.text, text.margin.text,
                text.base.text, text.now.text,
                lists_regressions ? measure_name(row->measure) : finding_name(row->change.finding));
        if (row->partner) {
            fputs(change_size(&row->change) > 0 ? "from " : "to ", out);
            write_markdown_code(out, row->partner);
        } else if (shows_path(row)) {
            char *path = format_path(row, lists_regressions);
            write_markdown_code(out, path);
            fprintf(out, " (%.0f%%)", 100 * row->path->carries);
            free(path);
        }
        fputs(" |\n", out);
    }
    if (rows->omitted)
        fprintf(out, "\nAnd %zu smaller.\n", rows->omitted);
}

static const char *role_of(const struct diff *diff, const struct diff_input *input)
{
    return input == array_last(&diff->inputs) ? "new" : "base";
}

static void write_input_facts(const struct diff *diff, const struct diff_input *input, FILE *out)
{
    fprintf(out, "%s%" PRIu64 " samples, ", input->samples_are_inferred ? "perhaps " : "",
            input->samples);
    if (diff->weight_unit != UNIT_SAMPLES)
        fprintf(out, "cost %s, ",
                format_amount("", (double)input->weight, diff->weight_unit, false).text);
    if (input->may_hide_cuts && input->cut_percent <= 0)
        fputs("truncation unknown", out);
    else
        fprintf(out, "%s%.1f%% truncated", input->may_hide_cuts ? "at least " : "",
                input->cut_percent);
}

static void write_total(const struct diff *diff, FILE *out)
{
    if (diff->has_total)
        fprintf(out, "The total cost changed by %+.1f%% (±%.1f), %s the noise.\n",
                change_size(&diff->total), diff->total.margin,
                diff->total.finding == FINDING_NOISE ? "within" : "beyond");
    else
        fputs("Totals cannot be compared: some inputs count samples and others periods.\n", out);
    if (!diff->ranked[MEASURE_SELF].count && !diff->ranked[MEASURE_INCLUSIVE].count)
        fputs("No function changed.\n", out);
}

void diff_write_text(const struct diff *diff, FILE *out)
{
    ARRAY_FOREACH(input, &diff->inputs) {
        fprintf(out, "%-4s  %s: ", role_of(diff, input), input->path);
        write_input_facts(diff, input, out);
        fputc('\n', out);
    }
    write_total(diff, out);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        struct section section = section_of(diff, i);
        if (section.rows->count) {
            fprintf(out, "\n%s\n", section.title);
            diff_rows_write_text(diff, section.rows, "", out);
        }
    }
    ARRAY_FOREACH(note, &diff->notes)
        fprintf(out, "%snote: %s\n", note == diff->notes.items ? "\n" : "", *note);
}

void diff_write_markdown(const struct diff *diff, FILE *out)
{
    fputs("## perf-unwind diff\n\n| Side | Input | Holds |\n|---|---|---|\n", out);
    ARRAY_FOREACH(input, &diff->inputs) {
        fprintf(out, "| %s | ", role_of(diff, input));
        write_markdown_code(out, input->path);
        fputs(" | ", out);
        write_input_facts(diff, input, out);
        fputs(" |\n", out);
    }
    fputc('\n', out);
    write_total(diff, out);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        struct section section = section_of(diff, i);
        if (section.rows->count) {
            fprintf(out, "\n### %s\n\n", section.title);
            diff_rows_write_markdown(diff, section.rows, out);
        }
    }
    diff_notes_write_markdown(diff, out);
}

void diff_notes_write_markdown(const struct diff *diff, FILE *out)
{
    ARRAY_FOREACH(note, &diff->notes) {
        fputs("\n> ", out);
        write_markdown_text(out, *note);
        fputc('\n', out);
    }
}
