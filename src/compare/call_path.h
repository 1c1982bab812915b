/* Which callers a function's change comes through. */
#pragma once

#include "compare/comparison.h"

enum {
    CALL_PATH_MAX = 32,
};

struct call_path {
    uint32_t names[CALL_PATH_MAX]; /* the function, its caller, and so on outwards */
    size_t length;
    bool reaches_root;
    double carried; /* the fraction of the function's change that takes this path, at most 1 */
};

struct path_finder {
    const struct comparison *comparison;
    uint32_t *first_nodes, *next_nodes; /* by name, a list of its nodes */
    int64_t *growth_before;             /* by node, the growth of all earlier nodes together */
    int64_t *votes;                     /* by name; zeroes between calls */
};

void path_finder_init(struct path_finder *finder, const struct comparison *comparison);
void path_finder_free(struct path_finder *finder);

/* Follows the caller with most of the change, for as long as the path keeps half of it. */
struct call_path path_finder_trace(struct path_finder *finder, uint32_t name, enum measure measure);
