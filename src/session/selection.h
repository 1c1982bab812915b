/* Chooses one event of a recording, since unlike events are never added together. */
#pragma once

#include "perfdata/recording.h"
#include "stats/summary.h"

struct selected_event {
    bool selected;
    uint64_t samples;
};

/* All zeroes, with `wanted` and `preferred` set, is a selection that has seen no event yet. */
struct event_selection {
    const char *wanted;    /* by the user; NULL for the default */
    const char *preferred; /* the default, if the recording has it; NULL for its first real event */
    ARRAY(struct selected_event) events;
    const char *name; /* of the chosen event; NULL if there is none */
    bool counts_nanoseconds;
};

/* Takes in the events that the recording has declared since the last call. */
void selection_update(struct event_selection *selection, const struct recording_info *info);

/* Counts a sample and says whether its event is the chosen one. */
static inline bool selection_count(struct event_selection *selection,
                                   const struct recording_info *info, uint32_t event)
{
    if (event >= selection->events.count)
        selection_update(selection, info);
    selection->events.items[event].samples++;
    return selection->events.items[event].selected;
}

/* Fills the summary's `event` and `other_events`. */
void selection_describe(const struct event_selection *selection, const struct recording_info *info,
                        struct summary *summary);
