/*
 * Writes a recording again as a perf.data in which each sample has its call chain in place of its
 * registers and stack. It streams, in bounded memory. A regular file stays readable, up to the
 * last second or so, if the program dies or the disk fills; anything else gets perf's pipe mode.
 */
#pragma once

#include "process/module.h"
#include "session/session.h"

struct perf_output {
    int descriptor; /* stays open */
    const char *name;
    /*
     * May be NULL. Gets each module with a frame in the stacks that is a usable file, the kernel or
     * a kernel module, once, as soon as it is met; `id` may be unknown. Calls come one at a time,
     * from any thread. The module lives as long as the session.
     */
    void (*take_file)(void *context, const struct module *module, struct build_id id);
    void *context;
    int problem; /* a result: the errno of a write that failed, which ends the reading; else 0 */
};

/* Sets what perf_write() needs of a session: every event, and no more names than a summary has. */
void perf_adjust_options(struct session_options *options);

/*
 * Reads `path`, or if `input` is not -1 that descriptor, which `path` then names in messages. The
 * rest is as for session_read(), but a failed write gives READ_FAILED too.
 */
enum read_status perf_write(struct session *session, const char *path, int input,
                            struct perf_output *output, struct summary *summary,
                            struct error *error);
