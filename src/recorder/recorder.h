/*
 * Runs `perf record` into a pipe, and the user's command beside it.
 *
 * perf would send the standard output of its own workload to standard error. So the command is our
 * child: it waits before its exec while perf attaches to it. perf's workload is a small shell
 * script, the keeper, whose start says that the events are on and whose end stops perf.
 *
 * From recorder_start() on, SIGINT, SIGTERM and SIGHUP end the recording and not this process, and
 * they stay blocked afterwards.
 */
#pragma once

#include "recorder/request.h"

struct recorder;

struct recorder_options {
    struct request request;
    const char *const *arguments; /* as the user gave them; ends with NULL */
    bool needs_standard_output;   /* so the command writes to standard error instead */
    FILE *messages;               /* for perf's warnings; NULL drops them. Errors go to stderr */
};

/* How plain `perf record` would have ended. */
struct recorder_ending {
    int status; /* as from waitpid() */
    bool has_failed;
    struct error error; /* if it has */
};

/*
 * Returns once perf has begun to write its stream.
 * NULL, with `ending` set, if it never did. The process must have
 * one thread, and `options` must outlive the recorder.
 */
struct recorder *recorder_start(const struct recorder_options *options,
                                struct recorder_ending *ending);

/* The descriptor to read perf's stream from. */
int recorder_stream(const struct recorder *recorder);

/* Lets the command run. */
void recorder_release_command(struct recorder *recorder);

/* Whether perf was refused the kernel, and with it the stacks of threads that leave the CPU. */
bool recorder_omits_kernel(const struct recorder *recorder);

/* Closes the stream, ends what still runs as perf would, waits for it and frees the recorder. */
struct recorder_ending recorder_finish(struct recorder *recorder);
