/* Gives any sample its frames and its one outcome: the kernel's chain, then the user stack. */
#pragma once

#include "unwind/walk_state.h"

/* Appends the frames, leaf first. */
struct walk_result unwind_sample(struct site_cache *sites, const struct walk_input *input,
                                 bool event_has_chain, struct frames *frames);
