/*
 * Remembers who called whom at each place in each thread's stack, and uses that to supply the
 * missing outer frames of a cut stack.
 *
 * A place is a function with its frame at a given address, and a sighting is a sample that shows
 * its caller. A cut stack's last frame borrows the caller that was sighted at its place. That
 * caller is at a place too, and so on outwards. docs/truncation.md has an example, and the rules
 * for when a caller may be borrowed.
 */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "unwind/frame.h"

/* All zeroes knows nothing. */
struct donors {
    ARRAY(struct donor_thread *) threads; /* by number; NULL if never seen */
    struct table places;
    struct arena arena;
    size_t records; /* in the arena */
};

/* Gives a walk's frames their `saved_words`, while the dump can still be read. */
void note_saved_words(struct frame *frames, size_t count, struct region window);

/*
 * Learns from a sample's user frames. Call it for all samples in time order. Returns the sample's
 * position among its thread's.
 */
uint32_t donors_observe(struct donors *donors, uint32_t thread, const struct frame *frames,
                        size_t count, bool is_complete);

/*
 * Appends the callers of the last of `frames` up to the outermost, or nothing if any is in doubt.
 * Call it in time order, after observing as much of the future as can be had.
 */
bool donors_lend(struct donors *donors, uint32_t thread, uint32_t position, struct frames *frames);

void donors_forget(struct donors *donors);
void donors_free(struct donors *donors);
