/* Which callers a function's change comes through. */
#pragma once

#include "compare/changes.h"

struct call_path {
    ARRAY(uint32_t) names; /* the function, its caller, and so on outwards; the caller frees it */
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
struct call_path path_finder_trace(struct path_finder *finder, uint32_t name, enum measure measure,
                                   size_t longest);
