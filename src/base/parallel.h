/* Spreads independent jobs over threads. */
#pragma once

#include <stddef.h>

/*
 * Calls job(context, i) once for each i below `count`, handing them out in order, on at most
 * `threads` threads. Job 0 runs on the caller's. Returns when all are done.
 */
void parallel_for(unsigned threads, size_t count, void (*job)(void *context, size_t index),
                  void *context);
