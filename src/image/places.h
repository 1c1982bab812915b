/* The places where files of a build are kept. Each function tries its paths in order. */
#pragma once

#include "image/search.h"

/* A member of the build's entry in perf's cache; nothing if the id is unknown. */
void try_perf_cache(struct search *search, const struct build_id *id, const char *member);

/* .build-id/xx/REST plus `suffix` in each debug folder; nothing if the id is empty. */
void try_by_build_id(struct search *search, struct bytes id, const char *suffix);

/*
 * `path` and its base name in each debug folder. These are the ones given, then /usr/lib/debug
 * under --symfs, in the process's container, and on the host.
 */
void try_in_debug_folders(struct search *search, const char *path);

/* `path` as the recorded process saw it: under --symfs or on the host, then in its container. */
void try_recorded_path(struct search *search, const char *path);
