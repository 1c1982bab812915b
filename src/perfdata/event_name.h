/* How events are called. Both functions return a string for the caller to free. */
#pragma once

#include "perfdata/events.h"

/* perf's name for an event whose recording gives none, such as "cycles:u". */
char *event_default_name(const struct event_attr *attr);

/* "cycles:u" for "cpu_core/cycles/u" and its like on other hybrid CPUs; else the name itself. */
char *event_family(const char *name);
