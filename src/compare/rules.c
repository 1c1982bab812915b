#include "compare/rules.h"

#include "base/text.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

static const struct {
    const char *name, *example;
    double largest;
} limits[LIMIT_COUNT] = {
    [LIMIT_MIN_SAMPLES] = {"min-samples", "a whole number, such as 1000", 1e15},
    [LIMIT_MIN_COMPLETE] = {"min-complete", "a percentage from 0 to 100, such as 99.5", 100},
    [LIMIT_MAX_LOST] = {"max-lost", "a percentage from 0 to 100, such as 0.5", 100},
    [LIMIT_MAX_UNNAMED] = {"max-unnamed", "a percentage from 0 to 100, such as 2.5", 100},
    [LIMIT_MAX_INCREASE] = {"max-increase", "percentage points from 0 to 100, such as 1.5", 100},
    [LIMIT_MAX_TOTAL_INCREASE] = {"max-total-increase", "a percentage, such as 7.5", 1e6},
    [LIMIT_NOISE] = {"noise", "a percentage from 0 to 100, such as 2.5", 100},
};

const char *limit_name(enum limit_kind kind)
{
    return limits[kind].name;
}

bool rules_parse_number(const char *text, double largest, double *value)
{
    text += strspn(text, " \t");
    char *end;
    *value = strtod(text, &end);
    bool is_plain = end > text && strspn(text, "0123456789.eE+") >= (size_t)(end - text);
    end += strspn(end, " \t");
    end += *end == '%';
    return is_plain && !end[strspn(end, " \t")] && *value <= largest;
}

static bool set_limit(struct rules *rules, enum limit_kind kind, const char *text,
                      struct error *error)
{
    double value;
    if (!rules_parse_number(text, limits[kind].largest, &value) ||
        (kind == LIMIT_MIN_SAMPLES && text[strspn(text, "0123456789")]))
        return fail(error, "%s takes %s, not '%s'", limits[kind].name, limits[kind].example, text);
    rules->limits[kind] = (struct limit){true, value};
    return true;
}

char *rules_unquote(const char *text, size_t length)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        size_t width = strlen(pairs[i][0]);
        if (length > 2 * width && starts_with(text, pairs[i][0]) &&
            memmem(text + width, length - width, pairs[i][1], width) == text + length - width)
            return format_string("%.*s", (int)(length - 2 * width), text + width);
    }
    return format_string("%.*s", (int)length, text);
}

/* A slip of these kinds leaves a valid pattern that matches no function, and so always passes. */
static bool is_as_meant(const char *name, const char *pattern, struct error *error)
{
    static const struct {
        const char *form, *way_out;
    } slips[] = {
        {"=[ \t]*\\.?[0-9]", "holds a second budget; give each its own line or option"},
        {"^([\"'`]|“|‘|/\\^)|\\$[\"'`/]$", "has stray quotes or slashes; leave them out"},
        {"^=[ \t>^]|[ \t$]<$", "has a stray sign; write REGEX=PCT, such as '^malloc$=5'"},
        {"\\$[ \t]*[,;]?[ \t]*\\^", "is a list; join patterns with |, as in '^malloc$|^free$'"},
    };
    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        regex_t form;
        if (regcomp(&form, slips[i].form, REG_EXTENDED | REG_NOSUB) != 0)
            out_of_memory();
        bool has_slip = regexec(&form, pattern, 0, NULL, 0) == 0;
        regfree(&form);
        if (has_slip)
            return fail(error, "%s: the pattern '%.200s' %s", name, pattern, slips[i].way_out);
    }
    return true;
}

/* The last equals sign divides, so that "operator==" can be a pattern. */
static bool add_budget(struct rules *rules, const char *name, const char *text, struct error *error)
{
    struct budget budget = {.is_self = strcmp(name, RULE_MAX_SELF_SHARE) == 0};
    const char *equals = strrchr(text, '=');
    int length = equals ? (int)(equals - text) : 0;
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    if (!length || !rules_parse_number(equals + 1, 100, &budget.percent))
        return fail(error, "%s takes REGEX=PCT, such as '^malloc$=5', not '%s'", name, text);

    budget.pattern = rules_unquote(text, (size_t)length);
    if (!is_as_meant(name, budget.pattern, error)) {
        free(budget.pattern);
        return false;
    }
    budget.compiled = allocate(1, sizeof *budget.compiled);
    int code = regcomp(budget.compiled, budget.pattern, REG_EXTENDED | REG_NOSUB);
    if (code == 0) {
        array_push(&rules->budgets, budget);
        return true;
    }
    char reason[128];
    regerror(code, budget.compiled, reason, sizeof reason);
    fail(error, "%s: '%.200s' is not a regular expression (%s); put a backslash before ( [ { * + ?",
         name, budget.pattern, reason);
    free(budget.compiled);
    free(budget.pattern);
    return false;
}

bool rules_add_baselines(struct rules *rules, const char *pattern)
{
    glob_t found;
    bool exists = glob(pattern, GLOB_BRACE, NULL, &found) == 0;
    for (size_t i = 0; exists && i < found.gl_pathc; i++)
        array_push(&rules->baselines, copy_string(found.gl_pathv[i]));
    globfree(&found);
    return exists;
}

bool rules_set(struct rules *rules, const char *name, const char *value, struct error *error)
{
    if (strcmp(name, RULE_MAX_SHARE) == 0 || strcmp(name, RULE_MAX_SELF_SHARE) == 0)
        return add_budget(rules, name, value, error);
    if (strcmp(name, RULE_BASELINE) == 0) {
        /* A pattern without a match is kept, to be reported as any missing input is. */
        if (access(value, F_OK) == 0 || !rules_add_baselines(rules, value))
            array_push(&rules->baselines, copy_string(value));
        return true;
    }
    struct text known = {0};
    for (enum limit_kind kind = 0; kind < LIMIT_COUNT; kind++)
        if (strcmp(name, limits[kind].name) == 0)
            return set_limit(rules, kind, value, error);
    for (enum limit_kind kind = 0; kind < LIMIT_COUNT; kind++)
        text_printf(&known, "%s, ", limits[kind].name);
    fail(error,
         "there is no rule '%s'; there are %s" RULE_MAX_SHARE ", " RULE_MAX_SELF_SHARE
         " and " RULE_BASELINE,
         name, text_string(&known));
    array_free(&known);
    return false;
}

bool rules_validate(const struct rules *rules, struct error *error)
{
    bool has_rule = rules->budgets.count || rules->baselines.count;
    for (enum limit_kind kind = 0; kind < LIMIT_COUNT; kind++) {
        has_rule |= rules->limits[kind].is_set;
        if (rules->limits[kind].is_set && kind >= LIMIT_MAX_INCREASE && !rules->baselines.count)
            return fail(error, "%s needs something to compare with; add --baseline FILE",
                        limits[kind].name);
    }
    return has_rule || fail(error, "no rule to check; give one, such as --min-complete 95");
}

void rules_free(struct rules *rules)
{
    ARRAY_FOREACH(budget, &rules->budgets) {
        regfree(budget->compiled);
        free(budget->compiled);
        free(budget->pattern);
    }
    array_free(&rules->budgets);
    ARRAY_FOREACH(path, &rules->baselines)
        free(*path);
    array_free(&rules->baselines);
}
