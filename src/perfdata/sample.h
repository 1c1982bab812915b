/* Decodes SAMPLE records in place. */
#pragma once

#include "perfdata/events.h"
#include "perfdata/record.h"

/* The counter values that a sample read, still to be taken with counters_next(). */
struct counters {
    struct cursor values;
    size_t count;
    uint8_t before_id, after_id; /* bytes between a value and its id, and from there to the next */
};

enum sample_fit {
    SAMPLE_FITS,
    SAMPLE_HAS_SURPLUS, /* usable: a newer kernel may have added fields */
    SAMPLE_OVERFLOWS,
};

/* Sets all of `sample` but its number. `counters` is empty unless they were read with their ids. */
enum sample_fit sample_decode(const struct events *events, const struct event_attr *attr,
                              const struct raw_record *record, struct sample_record *sample,
                              struct counters *counters);

/* Where the parts of a sample begin and end. A part that it lacks is empty, but has its place. */
struct sample_layout {
    const uint8_t *chain, *chain_end;
    const uint8_t *user_state, *user_state_end; /* the registers and the stack */
    const uint8_t *end;                         /* of the fields that are known */
};

/* False if it does not decode. */
bool sample_locate(const struct events *events, const struct event_attr *attr,
                   const struct raw_record *record, struct sample_layout *layout);

bool counters_next(struct counters *counters, uint64_t *id, uint64_t *value);

/* A count, then that many addresses. */
struct words take_chain(struct cursor *cursor);
