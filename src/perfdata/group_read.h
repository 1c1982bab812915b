/*
 * A sample that read counters stands for one sample of each, weighing what the counter gained
 * since it was last read.
 */
#pragma once

#include "base/interner.h"
#include "perfdata/sample.h"

/* All zeroes has read nothing. */
struct group_reads {
    struct counters counters; /* those left of the present sample */
    struct interner keys;
    ARRAY(uint64_t) last_values; /* by key */
};

/* Gives `sample` the event and period of the next counter that grew. False when none is left. */
bool group_reads_next(struct group_reads *reads, const struct events *events,
                      struct sample_record *sample);
void group_reads_free(struct group_reads *reads);
