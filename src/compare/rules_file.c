#include "compare/rules.h"

#include "base/file_contents.h"
#include "base/lines.h"
#include "base/text.h"

#include <ctype.h>
#include <ini.h>
#include <stdio.h>

enum {
    LONGEST_LINE = 64 * 1024,
};

struct reader {
    struct rules *rules;
    const char *path;
    const char *unread; /* the rest of the file */
    int line;           /* the number of the last one read */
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

/* Sections only group rules for the reader. inih would drop what follows one on its line. */
static const char *skip_sections(const char *line)
{
    for (;;) {
        line += strspn(line, " \t");
        size_t length = strcspn(line, "]\r\n");
        if (line[0] != '[' || line[length] != ']')
            return line;
        line += length + 1;
    }
}

/* Feeds inih, which knows no CR as a line's end, and would split a long line in two. */
static char *read_line(char *buffer, int size, void *context)
{
    struct reader *reader = context;
    if (!*reader->unread)
        return NULL;
    reader->line++;
    const char *line = skip_sections(reader->unread);
    size_t length = strcspn(line, "\r\n");
    reader->unread = line + length + (line[length] != '\0') + starts_with(line + length, "\r\n");
    if (length > LONGEST_LINE) {
        struct error cause;
        fail(&cause, "a line may have %d KiB; split this rule", LONGEST_LINE / 1024);
        note_failure(reader, &cause);
        length = 0;
    }
    snprintf(buffer, (size_t)size, "%.*s", (int)length, line);
    return buffer;
}

/* Returns the number of the first bad line, or 0. */
static int parse_lines(struct reader *reader, ini_handler take)
{
    static char comment_signs[] = ";#";
    ini_inline_comment_prefixes = comment_signs;
    ini_max_line = LONGEST_LINE + sizeof "\r\n";
    return ini_parse_stream(read_line, reader, take, reader);
}

static bool add_baselines(struct reader *reader, const char *pattern, struct error *error)
{
    const char *slash = strrchr(reader->path, '/');
    struct text full = {0};
    for (const char *next = reader->path; slash && pattern[0] != '/' && next <= slash; next++)
        text_printf(&full, "%s%c", strchr("*?[{\\", *next) ? "\\" : "", *next);
    text_append_string(&full, pattern);
    bool exists = rules_add_baselines(reader->rules, text_string(&full));
    if (!exists)
        fail(
            error,
            "no file matches '%s'; give one pattern to a line, relative to the rules file's folder",
            full.items);
    array_free(&full);
    return exists;
}

static int take_rule(void *context, const char *section, const char *key, const char *quoted)
{
    (void)section;
    struct reader *reader = context;
    char *name = copy_string(key + strspn(key, "-"));
    for (char *next = name; *next; next++)
        *next = (char)(*next == '_' ? '-' : tolower((unsigned char)*next));
    char *value = rules_unquote(quoted, strlen(quoted));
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

/* Text that is pasted from a web page has no-break spaces. The caller frees the copy. */
static char *with_plain_spaces(struct bytes text)
{
    char *copy = allocate(text.size + 1, 1);
    for (size_t i = 0, length = 0; i < text.size; i++) {
        bool is_no_break = starts_with((const char *)text.data + i, "\u00a0");
        copy[length++] = (char)(is_no_break ? ' ' : text.data[i]);
        i += is_no_break;
    }
    return copy;
}

bool rules_read(struct rules *rules, const char *path, struct error *error)
{
    struct file_contents contents;
    int problem = file_contents_read(path, &contents);
    if (problem)
        return fail(error, "%s: %s", path, strerror(problem));
    bool is_text = !memchr(contents.bytes.data, 0, contents.bytes.size);
    char *text = with_plain_spaces(without_byte_order_mark(contents.bytes));
    file_contents_free(&contents);
    struct reader reader = {.rules = rules, .path = path, .unread = text};
    int bad_line = parse_lines(&reader, take_rule);
    free(text);
    if (!is_text)
        return fail(error, "%s: it is not UTF-8 text; save it in that encoding", path);
    if (reader.failed_line && (!bad_line || reader.failed_line <= bad_line))
        return fail(error, "%s:%d: %s", path, reader.failed_line, reader.cause.message);
    if (bad_line)
        return fail(
            error,
            "%s:%d: expected NAME = VALUE on one line of UTF-8 text, such as 'min-complete = 95'",
            path, bad_line);
    return reader.has_rules ||
           fail(error, "%s: it has no rules; write one to a line, such as 'min-complete = 95'",
                path);
}
