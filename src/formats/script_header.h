/* The comment lines of `perf script --header`. */
#pragma once

#include "base/text.h"
#include "perfdata/info.h"

/* Those about the machine, the command, the events and the times, as far as they were recorded. */
void append_script_header(struct text *text, const struct recording_info *info);
