/* Sums a recording's samples by chain of sites. */
#pragma once

#include "profile/profile.h"
#include "unwind/sink.h"

struct known_thread {
    const char *comm;
    int32_t cpu;
    uint32_t id;
};

/* One worker's share. They are used side by side, so each has cache lines of its own. */
struct collector {
    /* Its chains hold site ids, with a flag on borrowed frames, and it has no locations. */
    struct profile sums;
    ARRAY(struct known_thread) threads; /* by life */
    bool merges_threads, keeps_cpus;
    char gap[CACHE_LINE];
};

struct collectors {
    struct collector *items;
    size_t count, capacity;
};

struct collectors collectors_make(size_t count, bool merges_threads, bool keeps_cpus);
void collectors_free(struct collectors *collectors);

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
