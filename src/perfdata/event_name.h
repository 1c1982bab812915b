/* How events are called. The caller frees the strings. */
#pragma once

#include "perfdata/events.h"

/* perf's name for an event whose recording gives none, such as "cycles:u". */
char *event_default_name(const struct event_attr *attr);

/* "cycles:u" for "cpu_core/cycles/u" and its like on other hybrid CPUs; else the name itself. */
char *event_family(const char *name);

/* Intel PT and its like write a trace, which is not read, in place of samples. */
bool event_is_hardware_trace(const char *name);
