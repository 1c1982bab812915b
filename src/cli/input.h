/* Loads what the user names, for every command: a recording, or a saved pprof or folded profile. */
#pragma once

#include "cli/command.h"
#include "cli/options.h"
#include "session/session.h"

/*
 * Adds the input to `profile` and reports any problem. The caller frees `summary` whatever the
 * status; for a saved profile it stays empty, with no `path`.
 */
enum exit_status load_input(struct session *session, struct common_options *options,
                            const char *path, struct profile *profile, struct summary *summary);

/* The same, but the problem is left in `error` for finish_input(). */
enum read_status read_input(struct session *session, struct common_options *options,
                            const char *path, struct profile *profile, struct summary *summary,
                            struct error *error);

/* For what needs single samples: reports a saved profile, which has none. */
bool refuses_saved_profile(const char *path);

/* For commands that call the session themselves: reports the problem, if the status has one. */
enum exit_status finish_input(struct common_options *options, enum read_status status,
                              const struct error *error);
