/* Respells a profile's stacks in other labels, such as names, as paths in a tree. */
#pragma once

#include "profile/profile.h"

#define NO_LABEL UINT32_MAX

/* A path is its thread's label, its outcome's, then those of its locations from the root on. */
struct projection {
    uint32_t *thread_labels;                /* by thread id */
    uint32_t outcome_labels[OUTCOME_COUNT]; /* NO_LABEL adds none */
    uint32_t *label_starts;                 /* by location id, and one more */
    ARRAY(uint32_t) labels;                 /* of each location in turn, outermost first */
};

/* Allocates the tables for the profile, with no label for any outcome. */
struct projection projection_make(const struct profile *profile);
void projection_free(struct projection *projection);

/* Returns by stack the node in which it ends. The caller frees it. */
uint32_t *project_stacks(const struct profile *profile, const struct projection *projection,
                         struct tree *tree);
