/*
 * A copy of all that a recording holds except its stack dumps, on its way from the thread that
 * reads to the thread that writes. The kernel's records come in time order, and perf's own as soon
 * as they are read. Bytes keep the recording's byte order.
 */
#pragma once

#include "base/text.h"
#include "perfdata/sample.h"

#include <pthread.h>

enum entry_kind {
    ENTRY_EVENT,   /* an attr, then from `split` on its ids */
    ENTRY_FEATURE, /* the content of feature `number` */
    ENTRY_RECORD,  /* with the payload that trails it, if any */
    /* Sample `number`, less its chain, which belongs at `split`, and less its dump. */
    ENTRY_SAMPLE,
};

struct entry {
    enum entry_kind kind;
    bool has_chain; /* a sample is to have one; its recorded entries then come last */
    uint32_t split, chain_size;
    uint64_t number;
    size_t size;
    uint8_t data[];
};

/* The owner zeroes it, then sets the lock and `relieve`. */
struct transcript {
    /* The reader calls this while much is waiting, as happens when samples are rare. */
    void (*relieve)(void *context);
    void *context;
    bool swapped;       /* these two are set once the recording is open */
    int64_t written_at; /* as in struct recording_info */
    uint64_t samples_seen;

    pthread_mutex_t lock; /* guards `incoming` */
    struct text incoming;

    struct text outgoing;
    size_t taken;
};

/* For the reader. */
void transcript_add_event(struct transcript *transcript, struct cursor attr, struct cursor ids);
void transcript_add_feature(struct transcript *transcript, uint64_t feature, struct cursor content);
void transcript_add_record(struct transcript *transcript, struct bytes record);
/* A record that stands for several samples is added once. */
void transcript_add_sample(struct transcript *transcript, const struct events *events,
                           const struct raw_record *record, uint64_t number);

/* For the writer. The first entry, valid until the next peek; NULL if none is waiting. */
const struct entry *transcript_peek(struct transcript *transcript);
void transcript_pop(struct transcript *transcript);

void transcript_free(struct transcript *transcript);
