/*
 * Keeps sample counts and periods apart. Folded stacks do not say which of the two they hold, but
 * their sizes show it.
 */
#pragma once

#include "profile/profile.h"

/* What one sample weighs, judged by weights alone; 1 if they seem to be sample counts. */
uint64_t guess_period(const struct profile_stack *stacks, size_t count);

/*
 * To be called before an input's stacks are added, and before its event is set. Fails if that
 * would add sample counts to periods, unless the profile `wants_samples`.
 */
bool weights_admit(struct profile *profile, const struct profile_stack *stacks, size_t count,
                   bool names_event, const char *path, struct error *error);

/* After the last input: if both kinds were admitted, every stack now weighs its samples. */
void weights_settle(struct profile *profile);
