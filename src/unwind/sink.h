/* Unwound samples, and whoever takes them from the pipeline. */
#pragma once

#include "process/machine.h"
#include "unwind/frame.h"

/* It and all that it points to are valid only during the call that hands it over. */
struct unwound_sample {
    uint64_t number; /* counts the recording's samples in time order, from 0 */
    uint64_t time, period;
    int32_t pid, tid, cpu;
    struct event event;
    struct bytes fields;        /* of a tracepoint */
    bool selected;              /* it is of the chosen event */
    bool is_unsampled;          /* it only stands for time, and its frames say so */
    const struct site *heading; /* names its event, where several are added; else NULL */
    uint32_t stack_capacity;
    const char *comm; /* this alone stays valid until the recording is closed */
    uint32_t life;
    struct address_range stack;
    const struct arch *arch;
    struct walk_result walk;
    const struct frame *frames; /* leaf first */
};

struct sample_sink {
    /*
     * Only the pipeline's own sinks have this. Each worker calls it with what it has just unwound,
     * at the same time as the others: moving frames to another core's cache costs more than summing
     * them.
     */
    void (*take_unordered)(struct sample_sink *sink, size_t worker,
                           const struct unwound_sample *sample);
    /*
     * Calls come one at a time and in time order, from any thread. False ends the reading. It is
     * NULL if the order does not matter.
     */
    bool (*take)(struct sample_sink *sink, const struct unwound_sample *samples, size_t count);
    /* May be NULL. It is called for each recording, before any of its samples is taken. */
    void (*begin)(struct sample_sink *sink, const struct recording_info *info);
};
