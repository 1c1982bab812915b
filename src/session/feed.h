/*
 * The ordered pass over a recording: it follows the machine's state, applies the filters, and
 * packs the samples into batches. One thread at a time may use it.
 */
#pragma once

#include "session/batch.h"
#include "session/census.h"
#include "session/lineage.h"
#include "session/options.h"
#include "session/selection.h"
#include "session/timeline.h"

struct feed {
    const struct session_options *options;
    struct recording *recording;
    struct machine *machine;
    struct module_store *modules;
    struct event_selection selection;
    bool may_derive;           /* a derived event is asked for, and has yet to be set up */
    struct timeline *timeline; /* NULL unless that needs one */
    struct batch *batch;       /* the one being filled */
    ARRAY(const struct module *) labels; /* by event, the frame that its samples gain */
    bool keeps_samples_whole;    /* they are copied or explained, so nothing is derived from them */
    const uint64_t *only_sample; /* if set, this one is taken whatever the filters say */
    struct census census;        /* of the chosen event's samples, until one passes the filters */
    struct sample_sink *to_begin; /* NULL once that is done */
    struct lineage lineage;
    uint64_t start;      /* the time of the first sample */
    bool lacks_cpus;     /* the options need them, and a sample of the chosen event has none */
    bool is_transcribed; /* the recording is being copied, with the samples that are kept */
    bool dropped_needed_sample; /* one that such a copy cannot do without; the feed then ends */
    bool has_kept_sample;
    bool ended;
};

/*
 * Fills an empty batch with the wanted ones among the next samples; there may be none. With many
 * `workers` it takes fewer, so that their batches together hold a bounded part of the recording.
 */
void feed_batch(struct feed *feed, struct batch *batch, unsigned workers);

/* Call it before the machine is destroyed. */
void feed_free(struct feed *feed);
