/*
 * Turns recordings into profiles. A session keeps what it learns of files, unwind rules and names,
 * so each further recording of the same programs costs only its samples. One call at a time; a
 * call uses the session's threads.
 */
#pragma once

#include "base/error.h"
#include "profile/filter.h"
#include "profile/profile.h"
#include "profile/summary.h"
#include "symbols/symbolizer.h"

struct session;

/* Must outlive the session. */
struct session_options {
    struct search_options search;
    struct naming_options naming;
    struct filter filter;
    unsigned threads;
    uint32_t stack_limit; /* use only so many bytes of each dump */
    bool stitch;
    bool all_events; /* count the outcomes of the events that are not selected, too */
    /* Called now and then with bytes read and the input's size (0 if unknown). May be NULL. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
};

enum read_status {
    READ_WHOLE,
    READ_DAMAGED, /* the results cover the readable part */
    READ_FAILED,  /* nothing was added */
};

struct session *session_create(const struct session_options *options);
void session_destroy(struct session *session);

/*
 * Adds the recording's stacks to `profile` and describes the recording in `summary`, which the
 * caller frees whatever the status. `error` is set unless the status is READ_WHOLE.
 */
enum read_status session_read(struct session *session, const char *path, struct profile *profile,
                              struct summary *summary, struct error *error);
