/* Lists in a summary the functions and files that cut stacks or left frames unnamed. */
#pragma once

#include "profile/collector.h"
#include "stats/tally.h"
#include "symbols/site_names.h"

/* Charges each file the samples with a frame in it. The names must be resolved. */
void count_samples_by_module(struct tally *tally, const struct collector *collector,
                             const struct site_names *names);

/* The same for a sample that goes to no collector, as far as it is ambiguous. */
void count_if_ambiguous(struct tally *tally, const struct unwound_sample *sample,
                        const struct site_names *names);

/* Fills the summary's `large_frames`, `files`, `silent_interpreter` and `jit_problem`. */
void list_culprits(const struct tally *tally, const struct site_names *names,
                   struct machine *machine, struct summary *summary);
