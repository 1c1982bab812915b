/*
 * The perf map of a running process, with the time at which each line appeared. A line then counts
 * as a jitdump's load does, which settles reused addresses. Thread-safe.
 */
#pragma once

#include "process/jit.h"
#include "process/jit_files.h"

struct timed_map;

/* Reads nothing yet. The arguments must outlive the result. */
struct timed_map *timed_map_create(struct map_watch *watch, const struct jit_places *places,
                                   const struct jit_process *process);
void timed_map_destroy(struct timed_map *map);

/*
 * The line that held at `time`, on the monotonic clock; NULL if there was none. It has no name if
 * the address was just then passing from one function to another.
 */
const struct jit_code *timed_map_at(struct timed_map *map, uint64_t address, int64_t time);
