/*
 * Runs a recording through the workers. Every worker does all three stages in turn: it reads a
 * batch (one at a time), unwinds it (all at once), and hands on whichever batches are next in
 * order (one at a time). So a sink that asks for order sees the same one for any number of workers,
 * and one worker is no special case.
 */
#pragma once

#include "session/feed.h"

/* It uses up to `workers`, and `caches` has one for each. `trace` may be NULL; it is for a feed of
 * one sample. */
void pipeline_run(struct feed *feed, struct site_cache *caches, unsigned workers,
                  struct walk_trace *trace, struct sample_sink *sink);
