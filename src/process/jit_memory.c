#include "process/jit_memory.h"

#include "base/file_contents.h"
#include "base/lines.h"
#include "base/numbers.h"
#include "base/text.h"
#include "image/host.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

/* Listing its mappings holds a process up, so a list is believed for this long. */
#define SURVEY_LIFE (NANOSECONDS_PER_SECOND / 10)

enum {
    FIELDS_BEFORE_START = 19, /* in /proc/PID/stat, after the name */
};

static bool read_entry(int32_t pid, const char *name, struct file_contents *contents)
{
    char *path = format_string("/proc/%d/%s", pid, name);
    int problem = file_contents_read(path, contents);
    free(path);
    return problem == 0;
}

/* In ns since boot, rounded down to a tick; 0 if there is no such process. */
static int64_t start_of(int32_t pid)
{
    struct file_contents stat;
    if (!read_entry(pid, "stat", &stat))
        return 0;
    const char *field = strrchr((const char *)stat.bytes.data, ')');
    for (int i = 0; field && i <= FIELDS_BEFORE_START; i++)
        field = strchr(field + 1, ' ');
    int64_t ticks = field ? strtoll(field, NULL, 10) : 0;
    file_contents_free(&stat);
    return ticks * (NANOSECONDS_PER_SECOND / sysconf(_SC_CLK_TCK));
}

/* Lines are "START-END rwxp ...". Neighbours are joined. */
static void list_executable(struct jit_memory *memory, struct bytes maps)
{
    while (maps.size) {
        struct bytes line = take_line(&maps);
        char *rest;
        uint64_t start = strtoull((const char *)take_word(&line).data, &rest, 16);
        if (line.size < 3 || line.data[2] != 'x')
            continue;
        uint64_t end = strtoull(rest + 1, NULL, 16);
        struct jit_range *last = memory->executable.count ? array_last(&memory->executable) : NULL;
        if (last && last->start + last->size == start)
            last->size = end - last->start;
        else
            array_push(&memory->executable, (struct jit_range){start, end - start});
    }
}

static void survey(struct jit_memory *memory, int64_t sampled_at)
{
    memory->surveyed_at = host_time();
    memory->executable.count = 0;
    int64_t started_at = start_of(memory->pid);
    bool is_recorded = memory->started_at ? started_at == memory->started_at
                                          : started_at - host_time_suspended() <= sampled_at &&
                                                sampled_at <= memory->surveyed_at;
    memory->started_at = started_at;
    struct file_contents maps;
    memory->is_gone = !started_at || !is_recorded || !read_entry(memory->pid, "maps", &maps);
    if (memory->is_gone)
        return;
    list_executable(memory, maps.bytes);
    file_contents_free(&maps);
}

static const struct jit_range *executable_at(const struct jit_memory *memory, uint64_t address)
{
    ARRAY_FOREACH(range, &memory->executable) {
        if (address - range->start < range->size)
            return range;
    }
    return NULL;
}

struct region jit_memory_read(struct jit_memory *memory, uint64_t address, int64_t sampled_at,
                              struct jit_range wanted, uint8_t *buffer)
{
    if (!memory->is_gone && (host_time() - memory->surveyed_at > SURVEY_LIFE ||
                             (sampled_at > memory->surveyed_at && !executable_at(memory, address))))
        survey(memory, sampled_at);
    const struct jit_range *range = memory->is_gone ? NULL : executable_at(memory, address);
    if (!range)
        return (struct region){0};
    uint64_t start = MAX(wanted.start, range->start);
    size_t size = (size_t)(MIN(wanted.start + wanted.size, range->start + range->size) - start);
    uint8_t *place = buffer + (start - wanted.start);
    struct iovec ours = {place, size};
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's address. */
    struct iovec theirs = {(void *)(uintptr_t)start, size};
    ssize_t count = process_vm_readv(memory->pid, &ours, 1, &theirs, 1, 0);
    memory->is_gone = count < 0 && errno != EFAULT;
    return count == (ssize_t)size ? (struct region){place, size, start} : (struct region){0};
}

void jit_memory_free(struct jit_memory *memory)
{
    array_free(&memory->executable);
}
