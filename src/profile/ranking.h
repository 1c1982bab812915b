/* A profile's weight by function, library, line, thread, process or CPU. */
#pragma once

#include "profile/profile.h"

enum ranking_key {
    BY_FUNCTION,
    BY_LIBRARY,
    BY_THREAD,
    BY_PROCESS,
    BY_CPU,
    BY_LINE,
};

/* What a row stands for. Where the key or the profile is silent, it has 0, or -1 for an id. */
struct rank_subject {
    string_id function, library, file;
    uint32_t line;
    struct profile_thread thread; /* with the name under which it weighs most */
};

struct rank {
    struct rank_subject subject;
    /* As in perf, a function's own weight takes in the calls inlined into it. A line's does not. */
    uint64_t self;
    uint64_t inclusive; /* of the stacks that hold it, however often */
    uint64_t hidden;    /* of the cut stacks that do not show it, and so may have lost it */
    bool is_ever_real;  /* not only inlined */
};

struct ranking {
    const struct profile *profile;
    enum ranking_key key;
    ARRAY(struct rank) rows;
    bool is_known; /* the profile says what the key asks for, of at least one row */
};

/* The rows come by self weight. The profile must outlive them; free them with array_free(). */
struct ranking ranking_make(const struct profile *profile, enum ranking_key key, bool by_samples);
void ranking_sort_by_inclusive(struct ranking *ranking);

/* Whether it ranks parts of stacks. Otherwise self and inclusive weights are the same. */
static inline bool ranks_code(enum ranking_key key)
{
    return key == BY_FUNCTION || key == BY_LIBRARY || key == BY_LINE;
}
