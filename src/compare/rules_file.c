#include "compare/rules.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <ini.h>
#include <stdio.h>

struct reader {
    struct rules *rules;
    const char *path;
    FILE *file;
    int line; /* the number of the last one read */
    bool has_rules;
    int failed_line; /* 0 while all is well */
    struct error cause;
};

static void note_failure(struct reader *reader, const struct error *cause)
{
    if (!reader->failed_line) {
        reader->failed_line = reader->line;
        reader->cause = *cause;
    }
}

/*
 * Feeds inih, which would split a long line in two, would take an indented line for the rest of
 * the one before, and knows only ';' as the start of a comment after a value.
 */
static char *read_line(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    char *line = NULL;
    size_t capacity = 0;
    if (getline(&line, &capacity, reader->file) < 0) {
        free(line);
        return NULL;
    }
    reader->line++;
    for (char *next = line; *next; next++) {
        if (strchr("#;", *next) && (next == line || isblank((unsigned char)next[-1]))) {
            *next = '\0';
            break;
        }
    }
    if (snprintf(buffer, (size_t)size, "%s", line + strspn(line, " \t")) >= size) {
        struct error cause;
        fail(&cause, "a line may have %d bytes; give this rule on the command line", size - 3);
        note_failure(reader, &cause);
    }
    free(line);
    return buffer;
}

static bool add_baselines(struct reader *reader, const char *pattern, struct error *error)
{
    const char *slash = strrchr(reader->path, '/');
    struct text full = {0};
    for (const char *next = reader->path; slash && pattern[0] != '/' && next <= slash; next++)
        text_printf(&full, "%s%c", strchr("*?[{\\", *next) ? "\\" : "", *next);
    text_append_string(&full, pattern);
    glob_t found;
    bool exists = glob(text_string(&full), GLOB_BRACE, NULL, &found) == 0;
    for (size_t i = 0; exists && i < found.gl_pathc; i++)
        rules_set(reader->rules, RULE_BASELINE, found.gl_pathv[i], error);
    if (!exists)
        fail(
            error,
            "no file matches '%s'; give one pattern to a line, relative to the rules file's folder",
            full.items);
    globfree(&found);
    array_free(&full);
    return exists;
}

static char *without_quotes(const char *value)
{
    size_t length = strlen(value);
    bool is_quoted = length >= 2 && strchr("'\"", value[0]) && value[length - 1] == value[0];
    return is_quoted ? format_string("%.*s", (int)length - 2, value + 1) : copy_string(value);
}

/* Sections only group rules for the reader. */
static int take_rule(void *context, const char *section, const char *key, const char *quoted)
{
    (void)section;
    struct reader *reader = context;
    char *name = copy_string(key + strspn(key, "-"));
    for (char *next = name; *next; next++)
        *next = (char)(*next == '_' ? '-' : tolower((unsigned char)*next));
    char *value = without_quotes(quoted);
    struct error cause;
    bool is_taken = strcmp(name, RULE_BASELINE) == 0
                        ? add_baselines(reader, value, &cause)
                        : rules_set(reader->rules, name, value, &cause);
    if (!is_taken)
        note_failure(reader, &cause);
    reader->has_rules = true;
    free(value);
    free(name);
    return is_taken;
}

bool rules_read(struct rules *rules, const char *path, struct error *error)
{
    struct reader reader = {.rules = rules, .path = path, .file = fopen(path, "re")};
    if (!reader.file)
        return fail(error, "%s: %s", path, strerror(errno));
    int bad_line = ini_parse_stream(read_line, &reader, take_rule, &reader);
    int read_error = ferror(reader.file) ? errno : 0;
    fclose(reader.file);
    if (read_error)
        return fail(error, "%s: %s", path, strerror(read_error));
    if (reader.failed_line && (!bad_line || reader.failed_line <= bad_line))
        return fail(error, "%s:%d: %s", path, reader.failed_line, reader.cause.message);
    if (bad_line)
        return fail(
            error,
            "%s:%d: expected NAME = VALUE on one line of UTF-8 text, such as 'min-complete = 95'",
            path, bad_line);
    return reader.has_rules || fail(error,
                                    "%s: it has no rules; write one to a line, such as "
                                    "'min-complete = 95', and end lines with LF or CRLF",
                                    path);
}
