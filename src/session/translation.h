/* Turns sums by chain of sites into a profile's named stacks. */
#pragma once

#include "profile/collector.h"
#include "session/options.h"
#include "symbols/site_names.h"

/*
 * Room for a number for each chain entry, all 0 between calls. It is kept so that a small recording
 * does not pay for the sites of all those before it.
 */
struct entry_numbers {
    uint32_t *items;
    size_t count, capacity;
};

/* The sites' names must be resolved. Each collector's memory goes as soon as it can. */
void translate_collectors(struct collectors *collectors, const struct site_names *names,
                          struct site_cache *sites, const struct session_options *options,
                          struct entry_numbers *scratch, struct profile *profile);
