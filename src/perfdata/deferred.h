/*
 * Deferred callchains. A sample taken in the kernel ends its chain with a cookie, and the user part
 * follows in a record of its own when the thread leaves the kernel. Such samples wait here.
 */
#pragma once

#include "base/table.h"
#include "perfdata/chunks.h"
#include "perfdata/format.h"
#include "perfdata/record.h"

struct waiting_sample;

struct waiting_list {
    struct waiting_sample *first, *last;
};

/* All zeroes has nothing waiting. */
struct deferred {
    struct table by_thread;    /* tid to its struct waiting_list */
    size_t waiting_bytes;      /* in those lists */
    struct waiting_list ready; /* to be yielded before any further record */
    uint64_t cookie;           /* of the chain that made them ready */
    struct words user_chain;   /* in its record, which stays in place until they are yielded */
    struct chunk *output;      /* has the joined chains */
    size_t output_used;
};

/* Copies the sample and returns true if it must wait. */
bool deferred_hold(struct deferred *deferred, const struct record *record);
/* Takes the record with a user part. False if it is malformed. */
bool deferred_resolve(struct deferred *deferred, const struct raw_record *record, uint64_t layout);
/* No user part will come for this thread, or for any: the samples go without. */
void deferred_give_up_thread(struct deferred *deferred, int32_t tid);
void deferred_give_up_all(struct deferred *deferred);

static inline bool deferred_has_ready(const struct deferred *deferred)
{
    return deferred->ready.first != NULL;
}

void deferred_take_ready(struct deferred *deferred, struct chunk_pool *pool, struct record *record);
void deferred_free(struct deferred *deferred);
