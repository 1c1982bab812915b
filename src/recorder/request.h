/* What `perf-unwind record` asks of `perf record`: the user's options, and defaults for the rest.
 */
#pragma once

#include "base/error.h"
#include "stats/perf_command.h"

struct request {
    const struct perf_command *given; /* without the options that are not perf's */
    bool wants_wall_time;
};

/* In falling order of size. */
enum buffer_size {
    BUFFER_USEFUL,
    BUFFER_LOCKABLE, /* without CAP_IPC_LOCK */
    BUFFER_OF_PERF,
};

/*
 * What has been given up because perf refused; all zeroes asks for everything. Only perf can tell
 * what is allowed, since its program file may have capabilities that this process lacks.
 */
struct concessions {
    bool omits_kernel;
    bool omits_control;   /* perf has --control from 5.9 on */
    bool omits_build_ids; /* in mapping records, which perf and Linux have from 5.12 on */
    enum buffer_size buffer;
    int repeats; /* of the same request */
};

/* Fails for an option of perf that cannot work on a stream. */
bool request_check(const struct request *request, struct error *error);

/* perf's options for a stream on its standard output. The result has no program. */
struct perf_command request_command(const struct request *request, struct concessions concessions);

/* Gives up what perf's messages complain of. False if another try cannot help. */
bool concede(struct concessions *concessions, const char *messages);

/* The end of an error message, given those of perf's messages that are unshown. May be "". */
const char *way_out_of(const char *messages);
