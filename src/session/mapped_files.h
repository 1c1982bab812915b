/* The files that it takes to analyse a recording on another machine. Opens none of them. */
#pragma once

#include "base/interner.h"
#include "session/options.h"

/*
 * Adds to `paths` each file that a process mapped as code, if a sample of that process passes the
 * filters on threads. Reads the recording to its end, and warns if no sample passes.
 */
void list_mapped_files(struct recording *recording, const char *path,
                       const struct session_options *options, struct interner *paths);
