/*
 * Turns recordings into profiles. A session keeps what it learns of files, unwind rules and names,
 * so each further recording of the same programs costs only its samples. One call at a time; a
 * call uses the session's threads.
 */
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "session/options.h"
#include "stats/summary.h"

struct sample_sink;
struct session;
struct site_names;
struct transcript;
struct walk_trace;

enum read_status {
    READ_WHOLE,
    READ_DAMAGED, /* the results cover the readable part */
    READ_FAILED,  /* nothing was added */
};

/* `options` must outlive the session. */
struct session *session_create(const struct session_options *options);
void session_destroy(struct session *session);

/*
 * Adds the recording's stacks to `profile` and describes the recording in `summary`, which the
 * caller frees whatever the status. `error` is set unless the status is READ_WHOLE.
 */
enum read_status session_read(struct session *session, const char *path, struct profile *profile,
                              struct summary *summary, struct error *error);

/* The same, but each selected sample goes to `sink` with its sites already named. */
enum read_status session_stream(struct session *session, const char *path, struct sample_sink *sink,
                                struct summary *summary, struct error *error);

/*
 * The same, but the sites are not named, and the recording is copied to `transcript` ahead of the
 * samples that `sink` gets. `path` only names a `descriptor` that is not -1.
 */
enum read_status session_transcribe(struct session *session, const char *path, int descriptor,
                                    struct transcript *transcript, struct sample_sink *sink,
                                    struct summary *summary, struct error *error);

/* Hands `sink` the one sample with that number, named, after tracing its walk. */
enum read_status session_trace(struct session *session, const char *path, uint64_t number,
                               struct walk_trace *trace, struct sample_sink *sink,
                               struct error *error);

const struct session_options *session_options(const struct session *session);
const struct site_names *session_names(const struct session *session);
