/* Why a recording's stacks were cut, where, and what to do. `profile` holds that recording alone.
 */
#pragma once

#include "profile/profile.h"
#include "stats/summary.h"

#include <stdio.h>

enum {
    STATS_JSON_VERSION = 1,
};

void stats_write_text(const struct summary *summary, const struct profile *profile, FILE *out);

/* One JSON object on one line. */
void stats_write_json(const struct summary *summary, const struct profile *profile, FILE *out);
