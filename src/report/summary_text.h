/* The few plain lines about a recording that follow its stacks, and that open its statistics. */
#pragma once

#include "stats/summary.h"

#include <stdio.h>

/* The heading, each cause of truncation, the notes and the single best piece of advice. */
void summary_write(const struct summary *summary, FILE *out);

/* The samples and the share complete. */
void summary_write_heading(const struct summary *summary, FILE *out);
/* Lost samples, other events, and why frames or dumps went unused. */
void summary_write_notes(const struct summary *summary, FILE *out);
