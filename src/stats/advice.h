/* Turns a summary's findings into things to do, ranked by the samples that each would win. */
#pragma once

#include "perfdata/recording.h"
#include "stats/summary.h"

/* Fills the summary's `advice` from the rest of it. */
void advise(struct summary *summary, const struct recording_info *recording);
