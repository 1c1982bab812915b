/* Reads folded stacks, ours or another tool's. docs/formats.md says what is accepted. */
#pragma once

#include "profile/session.h"

/*
 * The text does not say what its counts are. With `counts_are_samples` they become both sample
 * counts and weights; without it the profile loses its sample counts. Lines that make no sense are
 * skipped, and make the file READ_DAMAGED.
 */
enum read_status folded_read(struct bytes contents, const char *path, bool counts_are_samples,
                             struct profile *profile, struct error *error);
