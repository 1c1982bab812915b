#include "compare/rules.h"

#include "support/profiles.h"

static void assert_refused(const char *contents, const char *message)
{
    struct rules rules = {0};
    struct error error;
    cr_assert_not(rules_read(&rules, write_text("rules.ini", contents), &error), "%s", contents);
    assert_contains(error.message, message);
    rules_free(&rules);
}

Test(rules, a_file_as_people_type_it)
{
    write_text("base-1.pb.gz", "");
    write_text("base-2.pb.gz", "");
    const char *path = write_text("rules.ini", "\xef\xbb\xbf# Nightly\r\n"
                                               "[quality]\r\n"
                                               "  Min_Complete = 99.5 %  ; why not\r\n"
                                               "  --min-samples: 1000 # at least\r\n"
                                               "\r\n"
                                               "[budgets]\r\n"
                                               "max-share = '^std::.*operator===2.5'\r\n"
                                               "max-self-share = lambda\\(\\)#1 = 3%\r\n"
                                               "baseline = {base,none}-*.pb.gz");
    struct rules rules = {0};
    struct error error;
    cr_assert(rules_read(&rules, path, &error), "%s", error.message);
    cr_assert_eq(limit_or(&rules, LIMIT_MIN_COMPLETE, 0), 99.5);
    cr_assert_eq(limit_or(&rules, LIMIT_MIN_SAMPLES, 0), 1000);
    cr_assert_eq(rules.budgets.count, 2);
    cr_assert_str_eq(rules.budgets.items[0].pattern, "^std::.*operator==");
    cr_assert_eq(rules.budgets.items[0].percent, 2.5);
    cr_assert_str_eq(rules.budgets.items[1].pattern, "lambda\\(\\)#1");
    cr_assert(rules.budgets.items[1].is_self);
    cr_assert_eq(rules.baselines.count, 2);
    cr_assert_str_eq(rules.baselines.items[1], scratch_path("base-2.pb.gz"));
    rules_free(&rules);
}

Test(rules, mistakes_are_named_with_their_line)
{
    assert_refused("max-lost = 1\nmin-compleet = 9\n",
                   "rules.ini:2: there is no rule 'min-compleet'");
    assert_refused("min-complete = 99,5\n", "rules.ini:1: min-complete takes a percentage");
    assert_refused("min-complete = 101\n", "not '101'");
    assert_refused("min-complete = nan\n", "not 'nan'");
    assert_refused("max-lost = -1\n", "not '-1'");
    assert_refused("max-lost =\n", "not ''");
    assert_refused("min-samples = 1.000\n", "a whole number");
    assert_refused("\n\nmax-share = parse\n", ":3: max-share takes REGEX=PCT");
    assert_refused("max-share = parse(=5\n", "is not a regular expression");
    assert_refused("max-lost 1\n", ":1: expected NAME = VALUE");
    assert_refused("[rules]\n# max-lost = 1\n", "it has no rules");
    assert_refused("baseline = gone-*.gz\n", "no file matches");
}

static void assert_budget(const char *contents, const char *pattern)
{
    struct rules rules = {0};
    struct error error;
    cr_assert(rules_read(&rules, write_text("rules.ini", contents), &error), "%s", error.message);
    cr_assert_eq(rules.budgets.count, 1, "%s", contents);
    cr_assert_str_eq(rules.budgets.items[0].pattern, pattern);
    cr_assert_eq(rules.budgets.items[0].percent, 5);
    rules_free(&rules);
}

Test(rules, a_near_miss_with_one_meaning_works)
{
    assert_budget("max-share = \"^malloc$\"=5\n", "^malloc$");
    assert_budget("max-share = '^malloc$' = 5%\n", "^malloc$");
    assert_budget("max-share = “^malloc$”=5\n", "^malloc$");
    assert_budget("max-share = \"'^malloc$'=5\"\n", "^malloc$");
    assert_budget("max-share =\u00a0^malloc$\u00a0=5\n", "^malloc$");
    assert_budget("[q] max-share = ^[a-z]+$=5\nmin-samples = 1\n", "^[a-z]+$");
    assert_budget("max-lost = 1 # why\r[q] ; why\rmax-share = a=5\r", "a");
    assert_budget("max-share = operator\"\"=5\n", "operator\"\"");
    assert_budget("max-share = operator=.*|operator<=5\n", "operator=.*|operator<");
}

Test(rules, any_other_near_miss_is_refused)
{
    assert_refused("max-share = malloc=5, lex=5\n", ":1: max-share: the pattern 'malloc=5, lex' ");
    assert_refused("max-share = malloc = .5% lex = 5%\n", "holds a second budget");
    assert_refused("max-share = \"a=5\" \"b=5\"\n", "takes REGEX=PCT");
    assert_refused("max-share = a=5 max-lost = 1\n", "holds a second budget");
    assert_refused("max-share = \"a\", \"b\"=5\n", "stray quotes");
    assert_refused("max-share = \"^malloc$=5\n", "stray quotes");
    assert_refused("max-share = /^malloc$/=5\n", "stray quotes or slashes");
    assert_refused("max-share = malloc <= 5\n", "a stray sign");
    assert_refused("max-share == malloc=5\n", "a stray sign");
    assert_refused("max-share = ^malloc$, ^free$=5\n", "is a list");
    assert_refused("max-lost = 1\r\n[q] max-lost\r\n", ":2: expected NAME = VALUE");
}

Test(rules, a_long_line_is_read_whole_or_refused)
{
    char *pattern = format_string("%05000d", 0);
    char *line = format_string("max-share = %s=5\n", pattern);
    assert_budget(line, pattern);
    free(line);
    free(pattern);
    line = format_string("max-share = %070000d=5\n", 0);
    assert_refused(line, ":1: a line may have 64 KiB");
    free(line);
}
