/* A profile's outcomes, summed by process, thread, file or the last function reached. */
#pragma once

#include "profile/profile.h"

enum grouping {
    GROUP_BY_PROCESS,
    GROUP_BY_THREAD,
    GROUP_BY_FILE,     /* of the last frame reached */
    GROUP_BY_FUNCTION, /* likewise */
};

/* Its strings belong to the profile. What does not apply to the grouping is NULL or -1. */
struct group {
    const char *name; /* of the thread or function, or the path of the file */
    const char *file; /* of a function */
    int32_t pid, tid;
    uint64_t samples[OUTCOME_COUNT], weights[OUTCOME_COUNT];
};

struct groups {
    struct group *items;
    size_t count, capacity;
};

/* Most cut stacks first. The caller frees the array. */
struct groups break_down(const struct profile *profile, enum grouping grouping);
