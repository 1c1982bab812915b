#include "support/support.h"

#include <criterion/criterion.h>
#include <stdio.h>

/* What bash offers for a command line, given as words that end with the one being completed. */
static const char *completions(const char *words)
{
    return run_command("bash -c '. \"$0\"; compopt() { echo \"compopt $2\"; };"
                       " COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1));"
                       " _perf_unwind \"$1\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\";"
                       " echo \"${COMPREPLY[*]}\"' '%s' '%s' %s",
                       SOURCE_ROOT "/packaging/completion.bash", PROGRAM, words)
        .out;
}

Test(packaging, completion_offers_commands_and_files)
{
    write_scratch_file("stale.data", "", 0);
    cr_assert_str_eq(completions("st"), "compopt filenames\nstats stale.data\n");
    cr_assert_str_eq(completions("diff st"), "compopt filenames\nstale.data\n");
}

Test(packaging, completion_offers_programs_to_record)
{
    assert_contains(completions("record mktem"), "mktemp");
    assert_contains(completions("record -a -- mktem"), "mktemp");
    assert_lacks(completions("stats mktem"), "mktemp");
}

Test(packaging, completion_offers_the_options_of_the_command)
{
    cr_assert_str_eq(completions("--no-i"), "--no-inline\n");
    cr_assert_str_eq(completions("--min-c"), "\n");
    cr_assert_str_eq(completions("check --min-c"), "--min-complete\n");
}

Test(packaging, completion_offers_arguments)
{
    cr_assert_str_eq(completions("--format p"), "pprof perf\n");
    cr_assert_str_eq(completions("--weight ="), "period samples field:\n");
    cr_assert_str_eq(completions("--weight = s"), "samples\n");
    cr_assert_str_eq(completions("--symfs ''"), "compopt dirnames\n\n");
    cr_assert_str_eq(completions("-o ''"), "compopt default\n\n");
}

/* argp's --usage is another listing than the --help that the page and the completion read. */
Test(packaging, man_page_and_completion_know_every_option)
{
    const char *page = read_file(BUILD_ROOT "/packaging/perf-unwind.1", NULL);
    const char *commands[] = {"",        "record", "report", "script", "stats",
                              "explain", "diff",   "check",  "files"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        const char *usage = run_command("'%s' %s --usage", PROGRAM, commands[i]).out;
        char *words = format_string("%s --", commands[i]);
        const char *offered = completions(words);
        free(words);
        cr_assert(strstr(usage, "[--help]"));
        for (char name[64]; (usage = strstr(usage, "[--")); usage++) {
            cr_assert_eq(sscanf(usage, "[%63[a-z-]", name), 1);
            cr_assert(strstr(offered, name), "%s %s is not completed", commands[i], name);
            struct text roff = {0};
            for (const char *letter = name; *letter; letter++)
                text_printf(&roff, "%s%c", *letter == '-' ? "\\" : "", *letter);
            cr_assert(strstr(page, text_string(&roff)), "%s is not in the man page", name);
            array_free(&roff);
        }
    }
}
