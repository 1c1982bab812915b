/* One input of a check or a comparison: a profile, and the totals that say how far to trust it. */
#pragma once

#include "profile/profile.h"

struct measured_run {
    const char *path; /* printable */
    const struct profile *profile;
    bool by_samples; /* stacks weigh their sample counts, not their periods */

    uint64_t weight, cut_weight;
    uint64_t unnamed_weight; /* of stacks whose leaf has no name */
    /* Counted if the profile has sample counts; otherwise inferred from the sizes of its weights.
     */
    uint64_t samples;
    /* How many samples of equal weight would tell as much; fewer when periods vary. */
    double effective_samples;
    uint64_t outcomes[OUTCOME_COUNT]; /* samples, or weights if the profile has no sample counts */
};

/* `path` and `profile` must outlive the run. */
struct measured_run run_describe(const char *path, const struct profile *profile, bool by_samples);

/* Whether its weights are numbers of samples rather than times or counts of events. */
static inline bool run_weighs_samples(const struct measured_run *run)
{
    return run->weight == run->samples;
}

static inline bool run_weighs_time(const struct measured_run *run)
{
    return run->profile->weight_is_nanoseconds && !run_weighs_samples(run);
}

/* Fails, saying why, if the two runs measure unlike things. */
bool runs_are_comparable(const struct measured_run *a, const struct measured_run *b,
                         struct error *error);
