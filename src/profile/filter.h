/* Which samples to keep. All zeroes keeps every sample of the default event. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>

struct time_range {
    uint64_t first, last; /* nanoseconds, inclusive */
};

struct filter {
    const char *event;
    ARRAY(int32_t) pids, tids;
    ARRAY(char *) comms;
    ARRAY(struct time_range) times;
};

void filter_free(struct filter *filter);
