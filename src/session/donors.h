/*
 * What a recording's samples show of who called whom at each place in each thread's stack, and
 * from that, the missing outer frames of a cut stack.
 *
 * A place is a function with its frame at a given address. A cut stack's last frame is at a place,
 * and borrows the caller that other samples saw there; that caller is at a place too, and so on.
 * If a place has only ever had one caller, it is lent out, the more often the more separate times
 * it was seen. If it has had several, the nearest samples before and after must agree, and the
 * place's own record must show that callers hardly ever change across such a gap. Gaps are of two
 * kinds, with a record each: those with a sign that the frame returned (a sample in between without
 * it, or other saved words in it), and those with none.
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
