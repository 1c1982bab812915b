#include "image/host.h"

#include "base/file_contents.h"
#include "base/numbers.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>

bool recorded_on_this_host(const struct origin *origin)
{
    struct utsname host;
    return !origin->hostname || (uname(&host) == 0 && strcmp(host.nodename, origin->hostname) == 0);
}

bool runs_recorded_release(const struct origin *origin)
{
    struct utsname host;
    return origin->kernel_release && uname(&host) == 0 &&
           strcmp(host.release, origin->kernel_release) == 0;
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

int64_t host_date(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t host_time(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t host_time_suspended(void)
{
    int64_t awake = host_time();
    return read_clock(CLOCK_BOOTTIME) - awake;
}

int64_t host_booted_at(void)
{
    return host_date() - host_time();
}

int64_t host_booted_by(void)
{
    int64_t adjusted = read_clock(CLOCK_MONOTONIC);
    int64_t raw = read_clock(CLOCK_MONOTONIC_RAW);
    return host_date() - MIN(adjusted, raw);
}

bool written_since_boot(const struct origin *origin)
{
    return !origin->recorded_at || origin->recorded_at > host_booted_at();
}

/* False too if the process is gone, or is not ours to look at. */
static bool differs_from_ours(int32_t pid, const char *entry)
{
    char path[64];
    struct file_status theirs;
    struct file_status ours;
    (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, entry);
    file_status_of(path, &theirs);
    if (!theirs.inode)
        return false;
    (void)snprintf(path, sizeof path, "/proc/self/%s", entry);
    file_status_of(path, &ours);
    return !is_same_file(&theirs, &ours);
}

char *container_root(const struct search_options *options, int32_t pid)
{
    if (options->symfs || !(differs_from_ours(pid, "ns/mnt") || differs_from_ours(pid, "root")))
        return NULL;
    return format_string("/proc/%d/root", pid);
}

int32_t pid_in_container(int32_t pid)
{
    char *path = format_string("/proc/%d/status", pid);
    struct file_contents status;
    if (file_contents_read(path, &status) == 0) {
        /* "NSpid:" lists the pid in each namespace, the innermost last. */
        const char *line = strstr((const char *)status.bytes.data, "\nNSpid:\t");
        if (line)
            pid = (int32_t)strtol(memrchr(line, '\t', strcspn(line + 1, "\n")), NULL, 10);
        file_contents_free(&status);
    }
    free(path);
    return pid;
}
