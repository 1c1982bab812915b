/*
 * A `perf record` command line, taken apart so that advice can change some of it and keep the
 * rest. Every suggestion to record again is written by perf_command_finish().
 */
#pragma once

#include "base/text.h"

enum {
    OUR_FREQUENCY = 999,         /* unless `perf-unwind record` is given another */
    DEFAULT_BUFFER = 512 * 1024, /* for each CPU; it is also what any user may lock for each */
};

struct perf_option {
    const char *spelling; /* "-F", "--freq" */
    const char *name;     /* the long one, such as "freq", if it is known; else `spelling` */
    const char *value;    /* may be NULL */
};

struct perf_command {
    ARRAY(struct perf_option) options;
    ARRAY(const char *) program; /* with its arguments; empty if perf started none */
    bool is_ours;                /* `perf-unwind record` */
    struct arena strings;
};

/*
 * Empty unless the words are those of `perf record`. They must outlive the result. Where
 * `perf-unwind record` ran perf, they end with its own line, and that is the result.
 */
struct perf_command perf_command_parse(const char *const *words, size_t count);
/* The same for the words after "record". */
struct perf_command perf_command_parse_arguments(const char *const *words, size_t count);
void perf_command_free(struct perf_command *command);

/* The last option with that name, or NULL. */
const struct perf_option *perf_command_find(const struct perf_command *command, const char *name);
/* Whether it had the option. */
bool perf_command_remove(struct perf_command *command, const char *name);
/* Returns whether the option takes the value. Both strings must outlive the command. */
bool perf_command_add(struct perf_command *command, const char *spelling, const char *value);
/* Replaces an option that takes a value, or adds it. */
void perf_command_set(struct perf_command *command, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The name of an option that works only if perf writes the file itself, or NULL. */
const char *perf_command_needs_file(const struct perf_command *command);
/* Removes those, and the options that `perf-unwind record` has no use for. */
void perf_command_suit_stream(struct perf_command *command);

/* Whether it names processes, users or CPUs to sample. */
bool perf_command_has_target(const struct perf_command *command);
/* False if it samples processes that were already running, whatever program it starts. */
bool perf_command_samples_its_program(const struct perf_command *command);
/* Whether the text occurs in the program's words. */
bool perf_command_mentions(const struct perf_command *command, const char *text);
/* Adds options, separated by spaces, if the program's file name matches the shell pattern. */
bool perf_command_add_program_options(struct perf_command *command, const char *pattern,
                                      const char *options);
/* Starts the program with a variable set, or with `value` added to the one that it sets. */
void perf_command_add_variable(struct perf_command *command, const char *name, const char *value);

/* Frees the command, and returns its line for a shell, which the caller frees. */
char *perf_command_finish(struct perf_command *command);

/* In a list of events: the length of the modifiers, such as "uP", that start here and end one. */
size_t modifiers_at(const char *events);
/* The largest size for -m up to the limit, but at least the default. */
uint64_t perf_buffer_within(uint64_t limit);
