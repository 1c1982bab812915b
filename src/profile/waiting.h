/* The names of the derived events, and of the frames that they add. All are part of the interface.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#define EVENT_OFF_CPU "off-cpu"
#define EVENT_WALL "wall"

enum time_label {
    LABEL_BLOCKED,
    LABEL_PREEMPTED,
    LABEL_NO_SAMPLE, /* stands in for a stack; the rest appear only under it */
    LABEL_RUNNING,
    LABEL_OFF_CPU, /* since before the recording, so either blocked or preempted */
    LABEL_LOST,
    LABEL_COUNT,
};

static inline const char *time_label_name(enum time_label label)
{
    static const char *const names[LABEL_COUNT] = {
        "[blocked]", "[preempted]", "[no-sample]", "[running]", "[off-cpu]", "[lost-records]",
    };
    return names[label];
}

static inline bool is_time_label(const char *function)
{
    for (enum time_label label = 0; function[0] == '[' && label < LABEL_COUNT; label++)
        if (strcmp(function, time_label_name(label)) == 0)
            return true;
    return false;
}

static inline bool event_has_waits(const char *event)
{
    return strcmp(event, EVENT_WALL) == 0 || strcmp(event, EVENT_OFF_CPU) == 0;
}
