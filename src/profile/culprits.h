/* Lists in a summary the functions and files that cut stacks or left frames unnamed. */
#pragma once

#include "profile/collector.h"
#include "profile/site_names.h"
#include "profile/tally.h"

/* Charges each file the samples that have an unnamed frame in it. The names must be resolved. */
void count_unnamed_samples(struct tally *tally, const struct collector *collector,
                           const struct site_names *names);

/* Fills the summary's `large_frames` and `files`. */
void list_culprits(const struct tally *tally, const struct site_names *names,
                   struct summary *summary);
