/*
 * Follows each thread on and off the CPU, and turns its time into weighted samples. A wait is
 * charged to the sample taken as it began, and running time to the thread's next sample. Time that
 * has no such sample is charged to one without a stack. Every nanosecond is charged once, when its
 * interval ends. The timeline holds one sample for each live thread. One thread at a time may use
 * it.
 */
#pragma once

#include "session/batch.h"
#include "session/time_sources.h"

struct timeline;

struct timeline_setup {
    const struct recording_info *info;
    struct time_sources sources;
    bool counts_running_time;
    struct machine *machine;
    struct module_store *modules;
    /* How much of an interval counts; NULL if all of it does. */
    uint64_t (*clip)(void *context, uint64_t from, uint64_t to);
    /* Takes a sample, whose period may be 0, and the memory that it points into or NULL. */
    void (*take)(void *context, const struct pending_sample *sample, void *memory);
    void *context;
};

/* NULL if the intervals are to come from a tracepoint whose format the recording lacks. */
struct timeline *timeline_create(const struct timeline_setup *setup);
void timeline_destroy(struct timeline *timeline);

/* Takes every record that is no sample, before the machine does. */
void timeline_follow(struct timeline *timeline, const struct record *record);
/* Takes every sample. `is_source` says that its event is one of the sources. */
void timeline_add_sample(struct timeline *timeline, const struct pending_sample *sample,
                         bool is_source);

/* Copies the samples that it still holds. Call it before their bytes or address spaces may go. */
void timeline_end_batch(struct timeline *timeline);
/* Ends every interval at the last record. */
void timeline_finish(struct timeline *timeline);
