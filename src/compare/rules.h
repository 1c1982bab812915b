/* The rules of a check. An option and a line of a rules file have the same name and value. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <regex.h>

enum limit_kind {
    LIMIT_MIN_SAMPLES,
    LIMIT_MIN_COMPLETE,
    LIMIT_MAX_LOST,
    LIMIT_MAX_UNNAMED,
    LIMIT_MAX_INCREASE,
    LIMIT_MAX_TOTAL_INCREASE,
    LIMIT_NOISE, /* not a rule, but a setting of the two before it */
    LIMIT_COUNT,
};

#define RULE_MAX_SHARE "max-share"
#define RULE_MAX_SELF_SHARE "max-self-share"
#define RULE_BASELINE "baseline"

struct limit {
    bool is_set;
    double value;
};

struct budget {
    bool is_self;
    char *pattern;
    regex_t *compiled;
    double percent;
};

/* All zeroes has no rules. */
struct rules {
    struct limit limits[LIMIT_COUNT];
    ARRAY(struct budget) budgets;
    ARRAY(char *) baselines; /* paths */
};

const char *limit_name(enum limit_kind kind);

static inline double limit_or(const struct rules *rules, enum limit_kind kind, double fallback)
{
    return rules->limits[kind].is_set ? rules->limits[kind].value : fallback;
}

/* A plain decimal number from 0 to `largest`, which a percent sign may follow. */
bool rules_parse_number(const char *text, double largest, double *value);

/* Adds the files that a shell pattern matches, and returns whether there are any. */
bool rules_add_baselines(struct rules *rules, const char *pattern);

/* A copy of the text without a pair of quotes around all of it, to be given to free(). */
char *rules_unquote(const char *text, size_t length);

/* A limit replaces an earlier one; budgets and baselines add up. A baseline may be a pattern. */
bool rules_set(struct rules *rules, const char *name, const char *value, struct error *error);
/*
 * Sets what an INI file says. Its baselines are shell patterns, relative to its own folder. The
 * good lines of a bad file take effect too.
 */
bool rules_read(struct rules *rules, const char *path, struct error *error);
/* Fails if there is nothing to check, or if a rule lacks the baselines that it needs. */
bool rules_validate(const struct rules *rules, struct error *error);
void rules_free(struct rules *rules);
