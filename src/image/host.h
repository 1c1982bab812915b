/* The machine that this program runs on, and how far it is the one that made a recording. */
#pragma once

#include "image/image.h"

/* Whether the recording's paths and times are this machine's. Assumed if it names no host. */
bool recorded_on_this_host(const struct origin *origin);

bool runs_recorded_release(const struct origin *origin);

/* When the monotonic clock stood at zero, in ns since 1970. */
int64_t host_booted_at(void);

/* No clock that counts from boot began later than this, however the date has been adjusted. */
int64_t host_booted_by(void);
int64_t host_date(void);
/* On the monotonic clock, and how far that has fallen behind the time since boot. */
int64_t host_time(void);
int64_t host_time_suspended(void);
/* True for a live pipe too. */
bool written_since_boot(const struct origin *origin);

/* What recorded paths are relative to: "" or the --symfs folder. */
static inline const char *search_root(const struct search_options *options)
{
    return options->symfs ? options->symfs : "";
}

/*
 * "/proc/PID/root" if that process lives and sees other files than we do; else NULL, as always
 * under --symfs. Caller frees.
 */
char *container_root(const struct search_options *options, int32_t pid);

/* What a live process believes its pid to be; `pid` if that cannot be read. */
int32_t pid_in_container(int32_t pid);
