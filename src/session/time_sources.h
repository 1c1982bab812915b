/* What a recording offers for the derived events `off-cpu` and `wall`. */
#pragma once

#include "base/error.h"
#include "perfdata/info.h"

enum derived_event {
    DERIVED_NONE,
    DERIVED_OFF_CPU,
    DERIVED_WALL,
};

enum interval_source {
    INTERVALS_NONE,
    INTERVALS_FROM_SWITCH_RECORDS,
    INTERVALS_FROM_TRACEPOINT, /* the fields of sched:sched_switch, if it saw every thread */
    INTERVALS_FROM_PERF,       /* offcpu-time, whose periods they are */
};

/* The events are families, or NULL. */
struct time_sources {
    enum interval_source intervals;
    const char *running;
    const char *waiting; /* has the stacks of threads that are off the CPU */
};

/* `name` may be NULL. */
enum derived_event derived_event_named(const char *name);

struct time_sources time_sources_find(const struct recording_info *info);

static inline bool time_sources_allow(const struct time_sources *sources, enum derived_event event)
{
    return sources->intervals != INTERVALS_NONE && (event != DERIVED_WALL || sources->running);
}

/* Says why they do not allow the event, and how to record so that they do. */
void time_sources_refuse(const struct time_sources *sources, const struct recording_info *info,
                         const char *event, struct error *error);

/* The recorded command with all that these events need. The caller frees it. */
char *time_sources_command(const struct time_sources *sources, const struct recording_info *info);
