#include "base/cores.h"

#include "base/file_contents.h"
#include "base/lines.h"
#include "base/memory.h"
#include "base/numbers.h"

#include <limits.h>
#include <sched.h>

/* The file's number at that position; 0 if it has none there, or "max", or -1. */
static uint64_t number_in(const char *folder, const char *name, unsigned position)
{
    char *path = format_string("%s/%s", folder, name);
    struct file_contents contents;
    long long number = 0;
    if (file_contents_read(path, &contents) == 0) {
        char *next = (char *)contents.bytes.data;
        for (unsigned i = 0; i <= position; i++)
            number = strtoll(next, &next, 10);
        file_contents_free(&contents);
    }
    free(path);
    return number > 0 ? (uint64_t)number : 0;
}

static unsigned quota_in(const char *folder, bool is_version_2)
{
    uint64_t quota = number_in(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (!quota)
        return UINT_MAX;
    uint64_t period =
        is_version_2 ? number_in(folder, "cpu.max", 1) : number_in(folder, "cpu.cfs_period_us", 0);
    return period ? (unsigned)MIN((quota + period - 1) / period, (uint64_t)UINT_MAX) : UINT_MAX;
}

/* A container may have its own cgroup mounted as the root. Then only that step finds any files. */
static unsigned lowest_quota(const char *mounts, struct bytes controllers, struct bytes group)
{
    char *folder = format_string("%s/%.*s%.*s/", mounts, (int)controllers.size, controllers.data,
                                 (int)group.size, group.data);
    const char *root_end = folder + strlen(mounts) + 1 + controllers.size;
    unsigned lowest = UINT_MAX;
    for (char *slash; (slash = strrchr(folder, '/')) && slash >= root_end;) {
        *slash = '\0';
        unsigned quota = quota_in(folder, controllers.size == 0);
        lowest = MIN(lowest, quota);
    }
    free(folder);
    return lowest;
}

/* Version 2 lists no controllers. */
static bool may_limit_cpu(struct bytes controllers)
{
    bool may = controllers.size == 0;
    while (controllers.size)
        may |= bytes_equal_string(take_field(&controllers, ','), "cpu");
    return may;
}

unsigned cgroup_quota(const char *list_path, const char *mounts)
{
    struct file_contents list;
    if (file_contents_read(list_path, &list))
        return UINT_MAX;
    unsigned lowest = UINT_MAX;
    for (struct bytes text = list.bytes; text.size;) {
        struct bytes line = take_line(&text);
        take_field(&line, ':');
        struct bytes controllers = take_field(&line, ':');
        unsigned quota =
            may_limit_cpu(controllers) ? lowest_quota(mounts, controllers, line) : UINT_MAX;
        lowest = MIN(lowest, quota);
    }
    file_contents_free(&list);
    return lowest;
}

unsigned usable_cores(void)
{
    cpu_set_t cores;
    unsigned allowed =
        sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
    unsigned quota = cgroup_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return MIN(allowed, quota);
}
