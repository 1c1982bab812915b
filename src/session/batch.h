/* A run of consecutive samples: read by one thread in one go, then unwound by it. */
#pragma once

#include "session/options.h"
#include "unwind/sample.h"
#include "unwind/sink.h"

/* A sample, and all that only the ordered pass can tell of it. */
struct pending_sample {
    struct sample_record record;
    struct task task;
    struct event event;
    const struct arch *arch;
    uint64_t time;
    uint64_t sp; /* 0 without user registers */
    bool selected;
    bool is_unsampled; /* it only stands for time, and has no stack */
    uint64_t delay;    /* until the end of the wait that it stands for */
    /* Frames that name no code, or NULL: a state below the stack, and an event above it. */
    const struct module *leaf, *heading;
};

/* All zeroes is an empty batch. Its arrays are reused. */
struct batch {
    ARRAY(struct pending_sample) pending;
    ARRAY(struct address_space *) spaces; /* retained for them */
    ARRAY(void *) copies;                 /* owned; what samples from earlier batches point into */
    ARRAY(struct unwound_sample) samples;
    struct frames frames;
};

/* One worker's own. The caller sets all but `group`, and ends with unwinder_free(). */
struct unwinder {
    size_t worker;
    struct site_cache sites;
    const struct session_options *options;
    struct walk_trace *trace;
    struct unwinding group[LOCKSTEP_WALKS];
};

void unwinder_free(struct unwinder *unwinder);

void batch_keep_space(struct batch *batch, struct address_space *space);

/* Gives each sample to `sink->take_unordered`. They are kept only if the sink has a `take`. */
void batch_unwind(struct batch *batch, struct unwinder *unwinder, struct sample_sink *sink);

/* Releases the samples' address spaces, so it is a call on their machine. */
void batch_clear(struct batch *batch);
void batch_free(struct batch *batch);
