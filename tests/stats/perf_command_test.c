#include "stats/perf_command.h"
#include "support/support.h"

#define PARSE(...)                                                                                 \
    perf_command_parse((const char *[]){"/usr/bin/perf", "record", __VA_ARGS__},                   \
                       2 + sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))

static void expect_line(struct perf_command *command, const char *expected)
{
    char *line = perf_command_finish(command);
    cr_expect_str_eq(line, expected, "%s", line);
    free(line);
}

Test(perf_command, tells_perfs_options_from_those_of_the_program)
{
    struct perf_command command = PARSE("-agF99", "-z3", "--call", "dwarf", "--off-cpu", "-o", "-",
                                        "--mmap-pages=8", "--aio=2", "python", "-m", "app", "-F");
    perf_command_set(&command, "mmap-pages", "2M");
    perf_command_set(&command, "call-graph", "fp");
    perf_command_set(&command, "clockid", "mono");
    expect_line(&command, "perf record -a -g -F 99 -z3 --call fp --off-cpu --mmap-pages 2M "
                          "--aio=2 -k mono -- python -m app -F");
}

Test(perf_command, knows_no_other_tools_words)
{
    struct perf_command command =
        perf_command_parse((const char *[]){"perf", "sched", "record", "app"}, 4);
    expect_line(&command, "perf record");
    command = PARSE("-", "--=", "-e");
    perf_command_free(&command);
}

Test(perf_command, a_shell_reads_each_word_back_as_it_was)
{
    const char *word = "a 'b'\n$(c) \\ \x1b\xff \xc3\xa9";
    struct perf_command command = PARSE("--", word, "");
    char *line = perf_command_finish(&command);
    cr_assert_null(strpbrk(line, "\n\x1b\xff"));
    write_scratch_file("line", line, strlen(line));
    char *expected = format_string("<record><--><%s><>", word);
    cr_assert_str_eq(run_command("bash -c 'perf() { printf \"<%%s>\" \"$@\"; }; . ./line'").out,
                     expected);
    free(expected);
    free(line);
}

Test(perf_command, adds_to_the_programs_options_and_variables)
{
    struct perf_command command = PARSE("env", "A=1", "/opt/java", "App");
    cr_assert_not(perf_command_add_program_options(&command, "node", "-x"));
    cr_assert(perf_command_add_program_options(&command, "java", "-x -y"));
    perf_command_add_variable(&command, "A", "2");
    perf_command_add_variable(&command, "B", "3");
    expect_line(&command, "perf record -- env 'A=1 2' B=3 /opt/java -x -y App");
    command = PARSE("./run.sh");
    perf_command_add_variable(&command, "B", "3");
    expect_line(&command, "perf record -- env B=3 ./run.sh");
}
