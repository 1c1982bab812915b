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

/* json_real() gives NULL for a NAN, and "o*" then leaves the field out. */
static json_t *verdict_to_json(const struct check_result *result, const struct verdict *verdict)
{
    return json_pack(
        "{s:s, s:s*, s:o*, s:s, s:b, s:o*, s:o*, s:o*, s:s, s:o*}", "rule", verdict->rule,
        "pattern", verdict->pattern, "limit", json_real(verdict->limit), "status",
        verdict_status_name(verdict->status), "passed", verdict_passes(verdict->status), "value",
        json_real(verdict->value), "lower", json_real(verdict->lower), "upper",
        json_real(verdict->upper), "evidence", verdict->evidence, "functions",
        verdict->lists_regressions ? diff_rows_to_json(&result->diff.regressions) : NULL);
}

void check_write_json(const struct check_report *report, FILE *out)
{
    json_t *inputs = json_array();
    ARRAY_FOREACH(result, report) {
        json_t *verdicts = json_array();
        ARRAY_FOREACH(verdict, &result->verdicts)
            json_array_append_new(verdicts, verdict_to_json(result, verdict));
        enum verdict_status status = check_result_status(result);
        json_array_append_new(inputs, json_pack("{s:s, s:s, s:b, s:o, s:o}", "path", result->path,
                                                "status", verdict_status_name(status), "passed",
                                                verdict_passes(status), "verdicts", verdicts,
                                                "notes", diff_notes_to_json(&result->diff)));
    }
    write_json_report(json_pack("{s:i, s:b, s:o, s:o}", "version", SCHEMA_VERSION, "passed",
                                count_failed(report) == 0, "baselines",
                                count_to_json(report->baselines), "inputs", inputs),
                      out);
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
