/* A line on the terminal that shows how far a long run has come. All zeroes has not started. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    uint64_t next_update; /* milliseconds on the monotonic clock */
    bool shown;
};

/* `context` is a struct progress. `total` is 0 when not known. */
void progress_update(void *context, uint64_t done, uint64_t total);

/* Erases the line, before anything else is written. */
void progress_clear(struct progress *progress);
