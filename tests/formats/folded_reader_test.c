#include "support/profiles.h"

#define CLEAN "app;main;lex 25\napp;main;operator new 7\n"

static const char *read_back(int status, const char *contents)
{
    write_text("in", contents);
    struct command_result result = expect_status(status, "--annotate all in");
    return status ? result.err : result.out;
}

Test(folded_reader, files_as_people_have_them)
{
    static const char *const spellings[] = {
        CLEAN,
        "app;main;lex 25\r\n\r\napp;main;operator new 7\r\n",
        "app;main;lex 25\rapp;main;operator new 7\r",
        "\xef\xbb\xbf\n# taken on day 3\n  app;main;operator new\t7  \napp;main;lex   25",
        "app;main;lex 20\napp;main;operator new 7.0\napp;main;lex 5\napp;main;idle 0\n",
        "app; main; lex; 2.5e1\napp;main;operator new 7\n",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        cr_assert_str_eq(read_back(0, spellings[i]), CLEAN, "spelling %zu", i);
    cr_assert_str_eq(run_command("gzip -c in | " PROGRAM " -").out, CLEAN);
    cr_assert_str_eq(run_command("bash -c '" PROGRAM " <(cat in)'").out, CLEAN);
}

Test(folded_reader, marks_survive)
{
    const char *marked = "app 5\n"
                         "app;[truncated: stack-limit];lex;peek_[i];read_[k] 18446744073709551615\n"
                         "app;main_[s];run_[j] 2\n";
    cr_assert_str_eq(read_back(0, marked), marked);
    cr_assert_str_eq(expect_status(0, "--no-inline --no-marks in").out,
                     "app 5\napp;lex;read 18446744073709551615\napp;main;run 2\n");
}

Test(folded_reader, a_bad_line_is_named_and_the_rest_is_kept)
{
    const char *err = read_back(3, "app;main;lex 25\napp;main;par\napp;main;operator new 7\n");
    assert_contains(err, "in: line 2 does not end in a count");
    cr_assert_str_eq(expect_status(3, "in").out, CLEAN);
}

Test(folded_reader, a_second_count_is_never_taken_for_part_of_a_name)
{
    assert_contains(read_back(3, CLEAN "app;main;lex 30 40\n"), "in: line 3 has two counts");
    cr_assert_str_eq(expect_status(3, "in").out, CLEAN);
    cr_assert_str_eq(read_back(0, "app;worker 3 5\napp;worker 3;lex 7\n"),
                     "app;worker_3 5\napp;worker_3;lex 7\n");
}

Test(folded_reader, a_filter_by_ids_is_refused_rather_than_dropping_every_stack)
{
    write_text("in", CLEAN);
    assert_contains(expect_status(2, "--pid 7 in").err, "hold no process or thread ids");
    cr_assert_str_eq(expect_status(0, "--comm app in").out, CLEAN);
    assert_contains(expect_status(0, "--comm other in").err, "none passed the filters");
}

Test(folded_reader, other_text_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"hello\nworld\n", "not a recording, a pprof file or folded stacks: line 1"},
        {"\n\n", "holds no stacks"},
        {"a;b 1 2\na;c 3 4\n", "two counts"},
        {"a;b 0.4\na;c 0.6\n", "small fractions"},
        {"a;b -4\n", "line 1"},
        {"a;b 99999999999999999999\n", "line 1"},
        {"\xff\xfe"
         "a",
         "UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *err = read_back(2, cases[i][0]);
        assert_contains(err, cases[i][1]);
    }
}
