/* Sums a recording's samples by chain of sites. */
#pragma once

#include "profile/profile.h"
#include "unwind/sink.h"

struct known_thread {
    const char *comm;
    int32_t cpu;
    uint32_t id;
};

enum {
    RECENT_THREADS = 16,
};

/* For a stack without frames. */
#define NO_ENTRY UINT32_MAX

/* Most stacks differ only in their leaf, so that stays out of the tree. */
struct summed_stack {
    uint32_t callers; /* a chain */
    uint32_t leaf;    /* an entry */
    uint32_t thread;
    enum outcome outcome;
    uint64_t samples, weight;
};

struct path_step {
    uint32_t entry, chain;
};

struct recent_path {
    struct path_step *items; /* outermost first */
    size_t count, capacity;
};

/* One worker's share. They are used side by side, so each has cache lines of its own. */
struct collector {
    /* It has only threads and chains. Their entries are site ids, with a flag if borrowed. */
    struct profile sums;
    ARRAY(struct summed_stack) stacks;
    uint32_t *stack_index; /* of positions plus one; at most half full */
    size_t stack_index_mask;
    /* By life, the last callers. The next sample is likely to have most of them. */
    struct recent_path paths[RECENT_THREADS];
    ARRAY(struct known_thread) threads; /* by life */
    bool merges_threads, keeps_cpus;
    bool has_borrowed_frames;
    char gap[CACHE_LINE];
};

struct collectors {
    struct collector *items;
    size_t count, capacity;
};

struct collectors collectors_make(size_t count, bool merges_threads, bool keeps_cpus);
/* Leaves it empty, and only fit to be freed again. */
void collector_free(struct collector *collector);
void collectors_free(struct collectors *collectors);

/* Whether they hold so much that a pass over each is worth a thread of its own. */
bool collectors_are_large(const struct collectors *collectors);

void collector_add(struct collector *collector, const struct unwound_sample *sample);

/* An entry of a chain in `sums`. */
static inline uint32_t chain_entry_site(uint32_t entry)
{
    return entry >> 1;
}

static inline bool chain_entry_is_borrowed(uint32_t entry)
{
    return entry & 1;
}
