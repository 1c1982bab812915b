/* Where results and messages go. A named file changes only once all of it has been written. */
#pragma once

#include "base/error.h"
#include "cli/command.h"

#include <stdio.h>

struct output {
    FILE *file;
    const char *name; /* for messages */
    char *target;     /* NULL when `file` is written in place */
    char *temporary;  /* NULL if the target's folder allows none; `file` is then nameless */
    bool delivered;   /* by output_close(): all that was written has arrived */
};

/* NULL and "-" are standard output. Reports a failure itself. */
bool output_open(struct output *output, const char *path);

/* For much output, to one file at a time. Call it before the first write. False for a terminal. */
bool output_buffer_unless_terminal(const struct output *output);

/* Whether writing replaces a file's contents, rather than adding to a stream. */
bool output_is_file(const char *path);

/* Whether two paths lead to one file that either would replace. Outputs may share a stream. */
bool outputs_collide(const char *first, const char *second);

/*
 * Finishes the output, or, if `status` is EXIT_UNUSABLE, leaves a named file as it was. Returns
 * the status to exit with, which a failed write makes EXIT_UNUSABLE.
 */
enum exit_status output_close(struct output *output, enum exit_status status);

/* Opens the output, lets `write` fill it, and closes it with the status that `write` returns. */
enum exit_status output_write(const char *path, enum exit_status (*write)(void *context, FILE *out),
                              void *context);

/* Prints the message on standard error. */
void report(const struct error *error);

/* Keeps a file that is opened later from taking the number of a closed standard stream. */
void output_guard_standard_streams(void);

/*
 * A closed pipe ends the program quietly. An input that shrinks while mapped, and a file size
 * limit, end it with a message. No unfinished file is left behind, nor by out_of_memory().
 */
void output_handle_signals(void);

/* Ctrl-C is how a recording is ended, and it reaches both ends of `perf record -o - | ...`. */
void output_outlive_one_interrupt(void);
