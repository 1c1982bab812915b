/* Says what a comparison had to assume, and what else changed that could mislead its reader. */
#pragma once

#include "compare/diff.h"

/* Sets the diff's `notes` and `lost_evidence`. */
void notes_add(struct diff *diff, const struct comparison *comparison);
