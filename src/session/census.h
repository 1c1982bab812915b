/* What an input holds, for telling a user whose filters kept none of it. */
#pragma once

#include "base/interner.h"
#include "profile/filter.h"

/* All zeroes is empty. */
struct census {
    struct interner comms, pids, tids, cpus; /* only the first few */
    uint64_t first_time, last_time;
};

/* Ids are -1, and the time is 0, when not known. */
void census_add(struct census *census, int32_t pid, int32_t tid, int32_t cpu, const char *comm,
                uint64_t time);

/* Lists the values that each of the filters could have matched. False if there are none. */
bool census_describe(const struct census *census, const struct filter *filter, const char *path,
                     struct error *message);
void census_free(struct census *census);
