/*
 * Puts records in time order. perf writes each CPU's buffer in turn, so a file is a series of runs
 * that are sorted already. Reading ahead notes only where the runs are, and a heap merges them as
 * soon as no source can bring anything earlier. Equal times keep the order in which they were read.
 */
#pragma once

#include "perfdata/source.h"

/* Adjacent records of one chunk whose times do not fall. */
struct sorted_run {
    uint64_t time; /* of the record at `next` */
    uint64_t sequence;
    const uint8_t *next, *end;
    struct chunk *chunk; /* held */
    struct place place;  /* of `next` */
};

/* A source, and how far it has been read in time. */
struct lane {
    struct source source;
    uint64_t horizon; /* nothing earlier is still to come */
    uint64_t latest_in_round, latest_in_last_round;
    bool is_one_ring; /* a directory's data.N, which is in order but for near neighbours */
    bool has_ended;
};

struct order {
    struct source_context *context;
    ARRAY(struct lane) lanes;
    ARRAY(struct sorted_run) heap;
    /*
     * What was read, a step at a time, but is not yet needed on the heap. Each step's runs are
     * followed by one without a chunk, whose time is the horizon after it.
     */
    ARRAY(struct sorted_run) staged;
    size_t first_staged;
    uint64_t horizon;     /* of the steps that are on the heap */
    struct lane *laggard; /* the lane with the lowest horizon; NULL once all have ended */
    uint64_t run_count;
    uint64_t lead;       /* the most bytes of windows that had to be held, up to a limit */
    struct chunk *spent; /* has the last record yielded, and is let go before the next */
    bool has_rounds;
};

/* Reads as far as the first record, and so past a pipe's description of itself. */
void order_open(struct order *order, struct source_context *context, struct extent first_file);
/* Reads ahead as the next record requires, or until there is paging to do: then it is false. */
bool order_read_on(struct order *order);
/* Yields the kernel records that the reader uses. Each is valid until the next call. */
bool order_next(struct order *order, struct placed_record *record);
void order_close(struct order *order);
