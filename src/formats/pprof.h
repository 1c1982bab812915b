/*
 * pprof's profile.proto. A profile that is written and read again is the same profile, so these
 * files merge exactly and serve as baselines. docs/formats.md describes the layout.
 */
#pragma once

#include "formats/read_options.h"

#include <stdio.h>

/* What the writer and the reader agree on. */
#define PPROF_COUNT_TYPE "samples"
#define PPROF_UNKNOWN_EVENT "weight"
#define PPROF_TIME_UNIT "nanoseconds"
#define PPROF_COMM_LABEL "thread"
#define PPROF_PID_LABEL "pid"
#define PPROF_TID_LABEL "tid"
#define PPROF_CPU_LABEL "cpu"
#define PPROF_OUTCOME_LABEL "outcome"
#define PPROF_LOST_COMMENT "lost samples: "
#define PPROF_OTHER_COMMENT "other samples: "
#define PPROF_BORROWED_SUFFIX "_[s]"

/* Gzipped. The bytes depend only on the profile's content. */
void pprof_write(const struct profile *profile, unsigned threads, FILE *out);

/* Whether uncompressed bytes begin as a pprof file does, and as no text does. */
bool pprof_recognise(struct bytes contents);

/* Adds the stacks of an uncompressed file, from any writer. On failure it adds none. */
bool pprof_read(struct bytes contents, const char *path, const struct read_options *options,
                struct profile *profile, struct error *error);
