/* Unwinds the user stack of a sample that has registers and a dump. It always ends. */
#pragma once

#include "unwind/locate.h"

/* Appends the frames from `pc` and `sp` outwards, and sets all of `result` but its counts. */
void walk_user_stack(struct site_cache *sites, const struct walk_input *input, uint64_t pc,
                     uint64_t sp, struct frames *frames, struct walk_result *result);
