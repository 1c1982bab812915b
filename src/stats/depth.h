/*
 * Estimates how large a dump each sample needs, and from that what other dump sizes would give.
 *
 * A complete stack needs the bytes that its walk read. A cut one needs the distance from its sp to
 * the base of its stack. docs/truncation.md lists the three ways in which that base is estimated.
 */
#pragma once

#include "base/table.h"
#include "stats/summary.h"
#include "unwind/sink.h"

enum {
    DEPTH_GRAIN = 64, /* bytes; needs are rounded up to this */
    CUT_IS_DOUBTFUL = 1,
    DEPTH_GRAINS = 65536 / DEPTH_GRAIN + 2, /* the last stands for "more than any dump" */
};

struct observed_stack {
    uint32_t life;
    bool is_main_thread;
    uint64_t mapping_end; /* 0 when not known */
    uint64_t base;        /* 0 until a sample on it is complete */
    uint64_t lowest_base; /* far below `base` if the thread runs many stacks, as Go's do */
    uint64_t highest_needed;
    /*
     * Cut samples, by sp rounded down to the grain. The key has CUT_IS_DOUBTFUL added for those
     * whose next word lies past a whole page that may be untouched.
     */
    struct table cuts;
};

/* All zeroes has seen nothing. */
struct depth_evidence {
    ARRAY(struct observed_stack) stacks;
    struct table stack_indices;
    uint64_t complete_needs[DEPTH_GRAINS];
    uint64_t dumps, dump_bytes;
    uint32_t largest_dump;
};

void depth_observe(struct depth_evidence *evidence, const struct unwound_sample *sample);
void depth_merge(struct depth_evidence *total, const struct depth_evidence *part);

/* `unwindable` is the number of samples that shares are of. */
struct forecast depth_forecast(const struct depth_evidence *evidence, uint64_t unwindable,
                               uint64_t file_size, uint32_t stack_limit);
void depth_evidence_free(struct depth_evidence *evidence);
