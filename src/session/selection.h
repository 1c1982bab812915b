/*
 * Chooses the events of a recording that are read: one, a list, those that match a pattern, or the
 * sources of a derived event. Unlike events are never added together.
 */
#pragma once

#include "perfdata/recording.h"
#include "perfdata/tracepoints.h"
#include "session/time_sources.h"
#include "stats/summary.h"

struct selected_event {
    bool selected;
    struct tracepoint_field weight; /* of size 0 if the period is the weight */
    uint64_t samples;
};

/* All zeroes, with the first group of members set, is a selection that has seen no event yet. */
struct event_selection {
    const char *wanted;    /* by the user; NULL for the default */
    const char *preferred; /* the default, if the recording has it; NULL for its first real event */
    const char *weight_field; /* may be NULL */
    bool adds_nothing;        /* so events need not be alike */

    ARRAY(struct selected_event) events;
    const char *name; /* of the choice; NULL if there is none */
    bool is_list;     /* or a pattern */
    enum derived_event derived;
    struct time_sources sources; /* of that */
    bool counts_nanoseconds;
    bool has_problem;
    struct error problem; /* to follow the recording's path */
    char *name_with_field;
};

void selection_free(struct event_selection *selection);

/* Takes in the events that the recording has declared since the last call. */
void selection_update(struct event_selection *selection, const struct recording_info *info);

/* Counts a sample and says whether its event is a chosen one. */
static inline bool selection_count(struct event_selection *selection,
                                   const struct recording_info *info, uint32_t event)
{
    if (event >= selection->events.count)
        selection_update(selection, info);
    selection->events.items[event].samples++;
    return selection->events.items[event].selected;
}

/* After the last record: fails if the recording cannot give what was asked for. */
bool selection_check(struct event_selection *selection, const struct recording_info *info,
                     const char *path, struct error *error);

/* What the weights measure, as profiles name it; NULL if nothing was chosen. */
const char *selection_measure(struct event_selection *selection);

/* Fills in what the summary says about events. */
void selection_describe(const struct event_selection *selection, const struct recording_info *info,
                        struct summary *summary);
