/* Reads a saved profile, whichever kind it is: pprof or folded stacks, gzipped or not. */
#pragma once

#include "formats/read_options.h"
#include "session/session.h"

/*
 * Looks at the start of a file or pipe ("-" is standard input) without consuming it. Returns a
 * descriptor if a saved profile is there, and -1 for anything else, failures included.
 */
int saved_profile_open(const char *path);

/* Whether a regular file begins as perf.data does, gzipped or not. */
bool file_is_recording(const char *path);

/* Adds what the descriptor holds to `profile`, and closes it. `path` is for messages. */
enum read_status saved_profile_read(int descriptor, const char *path,
                                    const struct read_options *options, struct profile *profile,
                                    struct error *error);
