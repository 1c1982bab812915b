/* Which processes descend from those that --pid lists, as of each moment of a recording. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "perfdata/record.h"
#include "profile/filter.h"

/* All zeroes knows no process. It stays so unless the filter `keeps_descendants`. */
struct lineage {
    struct table processes; /* by pid */
    struct arena arena;
};

/* Takes any record, in time order. */
void lineage_follow(struct lineage *lineage, const struct filter *filter,
                    const struct record *record);
void lineage_free(struct lineage *lineage);

/* The pid to filter by: that of a listed ancestor, if there is one. */
int32_t lineage_head(struct lineage *lineage, const struct filter *filter, int32_t pid);
