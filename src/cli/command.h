/* The commands, and the exit statuses that scripts rely on. */
#pragma once

enum exit_status {
    EXIT_DONE = 0,
    EXIT_RULE_FAILED = 1,
    EXIT_UNUSABLE = 2, /* bad usage or unusable input */
    EXIT_DAMAGED = 3,  /* the output covers the readable part */
};

/* What a batch exits with: the first of 2, 3 and 1 that occurred. */
static inline enum exit_status worse_status(enum exit_status a, enum exit_status b)
{
    if (a == EXIT_UNUSABLE || b == EXIT_UNUSABLE)
        return EXIT_UNUSABLE;
    return a > b ? a : b;
}

struct command {
    const char *name;
    enum exit_status (*run)(int argc, char **argv);
};

/* NULL if no command has that name. */
const struct command *command_named(const char *name);

/* Each gets the arguments after its name, with "perf-unwind NAME" in argv[0]. */
enum exit_status run_stacks(int argc, char **argv);
enum exit_status run_record(int argc, char **argv);
enum exit_status run_report(int argc, char **argv);
enum exit_status run_script(int argc, char **argv);
enum exit_status run_stats(int argc, char **argv);
enum exit_status run_explain(int argc, char **argv);
enum exit_status run_diff(int argc, char **argv);
enum exit_status run_check(int argc, char **argv);
enum exit_status run_files(int argc, char **argv);
