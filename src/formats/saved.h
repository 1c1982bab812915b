/* Reads a saved profile, whichever kind it is: pprof or folded stacks, gzipped or not. */
#pragma once

#include "profile/session.h"

/*
 * Adds what the descriptor holds, from its position on, to `profile`, and closes it. `path` is for
 * messages. For `counts_are_samples` see folded_read().
 */
enum read_status saved_profile_read(int descriptor, const char *path, bool counts_are_samples,
                                    struct profile *profile, struct error *error);
