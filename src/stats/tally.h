/*
 * Counts a recording's samples, and keeps what is needed to name the culprits. The result does not
 * depend on their order, nor on how they were shared among tallies that are then merged.
 */
#pragma once

#include "stats/depth.h"

struct frame_use {
    const struct site *site;
    uint64_t largest, total_bytes, frames;
};

struct module_cost {
    const struct module *module; /* NULL if nothing was counted */
    uint64_t cut[OUTCOME_COUNT];
    int32_t pid;                       /* the highest of those whose stacks it cut */
    uint64_t samples, unnamed_samples; /* with a frame in it, and with an unnamed one */
    uint64_t ambiguous_samples;
};

/* All zeroes, with the first member set, has seen nothing. */
struct tally {
    bool gathers_details;
    struct sample_counts counts;
    uint64_t first_time, last_time;
    bool has_unused_dumps; /* of a CPU that is not supported */
    bool has_kernel_frames;
    struct depth_evidence depth;
    ARRAY(struct frame_use) frame_use;
    struct table frame_use_indices;         /* by site id, plus one */
    ARRAY(struct module_cost) module_costs; /* by module id */
    char gap[CACHE_LINE];                   /* keeps a neighbour's cache lines apart */
};

void tally_add(struct tally *tally, const struct unwound_sample *sample);
void tally_merge(struct tally *total, const struct tally *part);
struct module_cost *tally_module_cost(struct tally *tally, const struct module *module);
void tally_free(struct tally *tally);
