/*
 * Runs several walks side by side. A walk waits on memory at every frame, and cannot know the next
 * address before it has read this one. So each asks for its next word and lets the others have
 * their turn, and the waits overlap.
 */
#pragma once

#include "unwind/walk_state.h"

enum {
    LOCKSTEP_WALKS = SITES_AT_ONCE,
};

/* Takes up to LOCKSTEP_WALKS that have begun, and leaves them ready for walk_end(). */
void walk_in_lockstep(struct site_cache *sites, struct walk *const *walks, size_t count);
