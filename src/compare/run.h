/* One input of a check or a comparison: a profile, and the totals that say how far to trust it. */
#pragma once

#include "profile/profile.h"

/* The stacks that lack something for want of a file. */
struct blind_spot {
    uint64_t weight;
    const char *file; /* the one behind most of them; the profile owns it */
};

struct measured_run {
    const char *path; /* printable */
    const struct profile *profile;
    bool by_samples; /* stacks weigh their sample counts, not their periods */

    uint64_t weight, cut_weight;
    struct blind_spot unnamed;  /* the leaf has no name */
    struct blind_spot fileless; /* cut in a file that is missing or of another build */
    /* Counted if the profile has sample counts; otherwise inferred from the sizes of its weights.
     */
    uint64_t samples;
    /* How many samples of equal weight would tell as much; fewer when periods vary. */
    double effective_samples;
    uint64_t outcomes[OUTCOME_COUNT]; /* samples, or weights if the profile has no sample counts */
};

/* `path` and `profile` must outlive the run. */
struct measured_run run_describe(const char *path, const struct profile *profile, bool by_samples);

/*
 * Cuts `profile`, which is the run's, down to what a comparison needs once a tree draft has
 * its calls: its event, how it was weighed, and the counts of its stacks, which do not move.
 */
void run_drop_calls(struct measured_run *run, struct profile *profile);

/* Whether its weights are numbers of samples rather than times or counts of events. */
static inline bool run_weighs_samples(const struct measured_run *run)
{
    return run->weight == run->samples;
}

static inline bool run_weighs_time(const struct measured_run *run)
{
    return run->profile->weight_is_nanoseconds && !run_weighs_samples(run);
}

/* Fails, saying why, if runs[index] measures another event than the earlier ones, which agree. */
bool run_is_comparable(const struct measured_run *runs, size_t index, struct error *error);
