/* Lists in a summary the functions and files that cut stacks or left frames unnamed. */
#pragma once

#include "profile/collector.h"
#include "profile/site_names.h"
#include "profile/tally.h"

/* Charges each file the samples with a frame in it. The names must be resolved. */
void count_samples_by_module(struct tally *tally, const struct collector *collector,
                             const struct site_names *names);

/* Fills the summary's `large_frames`, `files` and `silent_interpreter`. */
void list_culprits(const struct tally *tally, const struct site_names *names,
                   struct machine *machine, struct summary *summary);
