/* Sums a recording's samples by chain of sites, and turns the sums into a profile's named stacks.
 */
#pragma once

#include "profile/options.h"
#include "profile/profile.h"
#include "profile/sink.h"
#include "profile/site_names.h"

struct known_thread {
    const char *comm;
    uint32_t id;
};

/* One worker's share. They are used side by side, so each has cache lines of its own. */
struct collector {
    /* Its chains hold site ids, with a flag on borrowed frames, and it has no locations. */
    struct profile sums;
    ARRAY(struct known_thread) threads; /* by life */
    char gap[64];
};

struct collectors {
    struct collector *items;
    size_t count, capacity;
};

struct collectors collectors_make(size_t count);
void collectors_free(struct collectors *collectors);

void collector_add(struct collector *collector, const struct unwound_sample *sample);

/* The sites' names must be resolved. */
void collectors_add_to_profile(const struct collectors *collectors, const struct site_names *names,
                               enum profile_detail detail, struct profile *profile);

/* An entry of a chain in `sums`. */
static inline uint32_t chain_entry_site(uint32_t entry)
{
    return entry >> 1;
}

static inline bool chain_entry_is_borrowed(uint32_t entry)
{
    return entry & 1;
}
