#include "report/check_report.h"

#include "report/diff_report.h"
#include "report/markup.h"

#include <math.h>

enum {
    SCHEMA_VERSION = 1,
};

/* The rule as it was given: "max-share ^parse=10". The caller frees the string. */
static char *format_rule(const struct verdict *verdict)
{
    if (isnan(verdict->limit))
        return copy_string(verdict->rule);
    return format_string("%s %s%s%.15g", verdict->rule, verdict->pattern ?: "",
                         verdict->pattern ? "=" : "", verdict->limit);
}

static const char *heading_of(enum verdict_status status)
{
    static const char *const headings[] = {
        [VERDICT_PASS] = "PASS",
        [VERDICT_WARNING] = "WARNING",
        [VERDICT_INCONCLUSIVE] = "INCONCLUSIVE",
        [VERDICT_FAIL] = "FAIL",
        [VERDICT_ERROR] = "ERROR",
    };
    return headings[status];
}

static size_t count_failed(const struct check_report *report)
{
    size_t failed = 0;
    ARRAY_FOREACH(result, report)
        failed += !verdict_passes(check_result_status(result));
    return failed;
}

static void write_summary(const struct check_report *report, FILE *out)
{
    size_t failed = count_failed(report);
    if (report->inputs > report->count)
        fprintf(out, "the pool of %zu inputs %s\n", report->inputs, failed ? "failed" : "passed");
    else
        fprintf(out, "%zu of %zu %s %s\n", failed ?: report->count, report->count,
                report->count == 1 ? "input" : "inputs", failed ? "failed" : "passed");
}

/* An unquoted pattern after --baseline makes inputs of all its files but one; this shows it. */
static void write_heading(const struct check_report *report, const char *before, FILE *out)
{
    if (report->baselines)
        fprintf(out, "%s%zu baseline%s, %zu input%s\n", before, report->baselines,
                plural(report->baselines), report->inputs, plural(report->inputs));
}

static void write_regressions(const struct diff *diff, const char *indent, FILE *out)
{
    if (diff->regressions.count)
        diff_rows_write_text(diff, &diff->regressions, indent, out);
}

static void write_notes(const struct diff *diff, const char *indent, FILE *out)
{
    ARRAY_FOREACH(note, &diff->notes)
        if (*note != diff->lost_evidence)
            fprintf(out, "%snote: %s\n", indent, *note);
}

void check_write_text(const struct check_report *report, FILE *out)
{
    write_heading(report, "", out);
    ARRAY_FOREACH(result, report) {
        fprintf(out, "%s\n", result->path);
        ARRAY_FOREACH(verdict, &result->verdicts) {
            char *rule = format_rule(verdict);
            fprintf(out, "  %-5s %s: %s\n", heading_of(verdict->status), rule, verdict->evidence);
            free(rule);
            if (verdict->lists_regressions)
                write_regressions(&result->diff, "    ", out);
        }
        write_notes(&result->diff, "  ", out);
    }
    write_summary(report, out);
}

static void put_status(struct json_writer *writer, enum verdict_status status)
{
    json_put_string(writer, "status", verdict_status_name(status));
    json_put_bool(writer, "passed", verdict_passes(status));
}

/* The numbers that a verdict lacks are NANs, and so are left out. */
static void put_verdict(struct json_writer *writer, const struct check_result *result,
                        const struct verdict *verdict)
{
    json_open(writer, NULL, '{');
    json_put_string(writer, "rule", verdict->rule);
    if (verdict->pattern)
        json_put_string(writer, "pattern", verdict->pattern);
    json_put_real(writer, "limit", verdict->limit);
    put_status(writer, verdict->status);
    json_put_real(writer, "value", verdict->value);
    json_put_real(writer, "lower", verdict->lower);
    json_put_real(writer, "upper", verdict->upper);
    json_put_string(writer, "evidence", verdict->evidence);
    if (verdict->lists_regressions)
        diff_rows_put_json(writer, "functions", &result->diff.regressions);
    json_close(writer, '}');
}

static void put_result(struct json_writer *writer, const struct check_result *result)
{
    json_open(writer, NULL, '{');
    json_put_string(writer, "path", result->path);
    put_status(writer, check_result_status(result));
    json_open(writer, "verdicts", '[');
    ARRAY_FOREACH(verdict, &result->verdicts)
        put_verdict(writer, result, verdict);
    json_close(writer, ']');
    diff_notes_put_json(writer, "notes", &result->diff);
    json_close(writer, '}');
}

void check_write_json(const struct check_report *report, FILE *out)
{
    struct json_writer writer = {.out = out, .style = STYLE_REPORT};
    json_open(&writer, NULL, '{');
    json_put(&writer, "version", json_integer(SCHEMA_VERSION));
    json_put_bool(&writer, "passed", count_failed(report) == 0);
    json_put(&writer, "baselines", count_to_json(report->baselines));
    json_open(&writer, "inputs", '[');
    ARRAY_FOREACH(result, report)
        put_result(&writer, result);
    json_close(&writer, ']');
    json_close(&writer, '}');
}

static void write_junit_counts(const struct check_result *results, size_t count, FILE *out)
{
    size_t tests = 0;
    size_t by_status[VERDICT_ERROR + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        tests += results[i].verdicts.count;
        ARRAY_FOREACH(verdict, &results[i].verdicts)
            by_status[verdict->status]++;
    }
    fprintf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\">\n", tests,
            by_status[VERDICT_FAIL] + by_status[VERDICT_INCONCLUSIVE], by_status[VERDICT_ERROR]);
}

static void write_attribute(const char *name, const char *value, FILE *out)
{
    fprintf(out, " %s=\"", name);
    write_xml_text(out, value);
    fputc('"', out);
}

static void write_junit_details(const struct check_result *result, const struct verdict *verdict,
                                FILE *out)
{
    char *details;
    size_t size;
    FILE *stream = open_memstream(&details, &size);
    if (!stream)
        out_of_memory();
    fprintf(stream, "%s: %s\n", heading_of(verdict->status), verdict->evidence);
    if (verdict->lists_regressions) {
        write_regressions(&result->diff, "", stream);
        write_notes(&result->diff, "", stream);
    }
    fclose(stream);
    write_xml_text(out, details);
    free(details);
}

static void write_junit_case(const struct check_result *result, const struct verdict *verdict,
                             FILE *out)
{
    char *rule = format_rule(verdict);
    fputs("    <testcase", out);
    write_attribute("classname", result->path, out);
    write_attribute("name", rule, out);
    free(rule);

    const char *element = verdict->status == VERDICT_ERROR ? "error" : "failure";
    element = verdict_passes(verdict->status) ? "system-out" : element;
    fprintf(out, ">\n      <%s", element);
    if (!verdict_passes(verdict->status)) {
        write_attribute("type", verdict_status_name(verdict->status), out);
        write_attribute("message", verdict->evidence, out);
    }
    fputc('>', out);
    write_junit_details(result, verdict, out);
    fprintf(out, "</%s>\n    </testcase>\n", element);
}

void check_write_junit(const struct check_report *report, FILE *out)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"perf-unwind\"", out);
    write_junit_counts(report->items, report->count, out);
    ARRAY_FOREACH(result, report) {
        fputs("  <testsuite", out);
        write_attribute("name", result->path, out);
        write_junit_counts(result, 1, out);
        ARRAY_FOREACH(verdict, &result->verdicts)
            write_junit_case(result, verdict, out);
        fputs("  </testsuite>\n", out);
    }
    fputs("</testsuites>\n", out);
}

static void write_markdown_result(const struct check_result *result, FILE *out)
{
    fputs("\n### ", out);
    write_markdown_text(out, result->path);
    fputs("\n\n| Verdict | Rule | Evidence |\n|---|---|---|\n", out);
    ARRAY_FOREACH(verdict, &result->verdicts) {
        const char *emphasis = verdict->status == VERDICT_PASS ? "" : "**";
        fprintf(out, "| %s%s%s | ", emphasis, heading_of(verdict->status), emphasis);
        char *rule = format_rule(verdict);
        write_markdown_code(out, rule);
        free(rule);
        fputs(" | ", out);
        write_markdown_text(out, verdict->evidence);
        fputs(" |\n", out);
    }
    if (result->diff.regressions.count) {
        fputc('\n', out);
        diff_rows_write_markdown(&result->diff, &result->diff.regressions, out);
    }
    diff_notes_write_markdown(&result->diff, out);
}

void check_write_markdown(const struct check_report *report, FILE *out)
{
    fputs("## perf-unwind check: ", out);
    write_summary(report, out);
    write_heading(report, "\n", out);
    ARRAY_FOREACH(result, report)
        write_markdown_result(result, out);
}
