/* Unwinds the user stack of a sample that has registers and a dump. It always ends. */
#pragma once

#include "unwind/locate.h"

/* Appends the leaf's frame. All that is passed must stay in place until the walk ends. */
void walk_begin(struct walk *walk, struct site_cache *sites, const struct walk_input *input,
                struct leaf leaf, struct frames *frames);

/* Appends the next caller. False if there is none, now or at an earlier step. */
bool walk_step(struct walk *walk);

/* After the last step. It may replace the last frames, and sets all of `result` but its counts. */
void walk_end(struct walk *walk, struct walk_result *result);
