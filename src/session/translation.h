/* Turns sums by chain of sites into a profile's named stacks. */
#pragma once

#include "profile/collector.h"
#include "session/options.h"
#include "symbols/site_names.h"

/* The sites' names must be resolved. Each collector's memory goes as soon as it can. */
void translate_collectors(struct collectors *collectors, const struct site_names *names,
                          struct site_cache *sites, const struct session_options *options,
                          struct profile *profile);
