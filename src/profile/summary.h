/* What is known of one recording besides its stacks: outcomes, losses, and what to do about them. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "unwind/outcome.h"

#include <stdint.h>

enum {
    FORECAST_SIZES = 5, /* 4, 8, 16, 32 and 64 KiB */
};

/* What recording again with --call-graph dwarf,`stack_size` should give. */
struct forecast_point {
    uint32_t stack_size;
    double complete_percent;
    uint64_t file_size;
};

struct forecast {
    struct forecast_point points[FORECAST_SIZES];
    uint32_t recorded_size;    /* 0 if the recording has no stack dumps, and so no forecast */
    uint32_t recommended_size;
    bool is_lower_bound; /* some stacks may be deeper than the evidence shows */
};

struct advice {
    const char *text;    /* a sentence */
    const char *command; /* what to paste; may be NULL */
    uint64_t samples;    /* how many it would win */
};

/* Strings are printable UTF-8 and owned by the summary. */
struct summary {
    const char *path;
    uint64_t sample_records; /* of all events */
    uint64_t samples;        /* of the selected event that passed the filters */
    uint64_t outcomes[OUTCOME_COUNT]; /* of those samples */
    uint64_t lost_samples, throttled_samples;
    struct forecast forecast;
    ARRAY(struct advice) advice; /* best first */
    struct arena strings;
};

void summary_free(struct summary *summary);
