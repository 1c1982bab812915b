/* Sums a recording's samples by chain of sites, and turns the sums into a profile's named stacks.
 */
#pragma once

#include "profile/profile.h"
#include "profile/sink.h"
#include "profile/site_names.h"

struct known_thread {
    const char *comm;
    uint32_t id;
};

struct collector {
    struct site_names *names;
    /* Its chains hold site ids, with a flag on borrowed frames, and it has no locations. */
    struct profile sums;
    ARRAY(struct known_thread) threads; /* by life */
};

void collector_init(struct collector *collector, struct site_names *names);
void collector_add(struct collector *collector, const struct unwound_sample *sample);

/* After the names have been resolved. */
void collector_add_to_profile(const struct collector *collector, struct profile *profile);
void collector_free(struct collector *collector);

/* An entry of a chain in `sums`. */
static inline uint32_t chain_entry_site(uint32_t entry)
{
    return entry >> 1;
}

static inline bool chain_entry_is_borrowed(uint32_t entry)
{
    return entry & 1;
}
