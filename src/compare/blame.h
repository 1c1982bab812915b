/* Of all the functions that really grew, finds the few that say what was changed. */
#pragma once

#include "compare/changes.h"

struct culprit {
    uint32_t name;
    enum measure measure;
    uint32_t hot_spot; /* the function under it whose self cost grew most, or 0 if it is itself */
};

/* Writes at most `limit` culprits, the likeliest first, and returns their number. */
size_t blame_find(const struct comparison *comparison, struct culprit *culprits, size_t limit);
