#include "recorder/request.h"

#include "base/numbers.h"
#include "stats/summary.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    /* For each CPU. It bridges a pause of half a second, as when a large file is read. */
    USEFUL_BUFFER = 32 << 20,
    MEMORY_SHARE = 32, /* all buffers together lock at most this part of the memory */
    MOST_REPEATS = 10,
};

bool request_check(const struct request *request, struct error *error)
{
    const char *name = perf_command_needs_file(request->given);
    return !name || fail(error,
                         "--%s needs perf to write the file itself; leave it out, or use perf "
                         "record and then perf-unwind --format perf",
                         name);
}

/* Tracepoints, probes and breakpoints have a colon before something that is no modifier. */
static bool names_a_tracepoint(const char *events)
{
    for (const char *colon = strchr(events, ':'); colon; colon = strchr(colon + 1, ':'))
        if (!modifiers_at(colon + 1))
            return true;
    return false;
}

static bool samples_running_time(const struct perf_command *command)
{
    static const char clocks[] = "?(*[,{/])@(cpu-clock|task-clock|?(cpu-|ref-)cycles)?([,}/:]*)";
    ARRAY_FOREACH(option, &command->options)
        if (strcmp(option->name, "event") == 0 && fnmatch(clocks, option->value, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static void choose_events(struct perf_command *command, const struct request *request,
                          struct concessions concessions)
{
    /* It is not precise, and is the same on every machine. */
    if (!perf_command_find(command, "event"))
        perf_command_add(command, "-e", "cpu-clock");
    /* perf samples each hit of a tracepoint, unless it is given a frequency. */
    bool has_rate = perf_command_find(command, "freq") || perf_command_find(command, "count");
    ARRAY_FOREACH(option, &command->options)
        has_rate |= strcmp(option->name, "event") == 0 && names_a_tracepoint(option->value);
    if (!has_rate)
        perf_command_set(command, "freq", "%d", OUR_FREQUENCY);
    if (!request->wants_wall_time)
        return;
    /* It has its own rate, since -c and -F were chosen for the other events. */
    if (!samples_running_time(command))
        perf_command_add(command, "-e", "cpu-clock/freq=999,name=cpu-clock/");
    perf_command_add(command, "--switch-events", NULL);
    /* Unlike sched:sched_switch, it needs no tracefs and can keep its period in spite of -F. */
    if (!concessions.omits_kernel)
        perf_command_add(command, "-e", "context-switches/period=1,name=context-switches/");
}

static uint64_t buffer_bytes(enum buffer_size size)
{
    uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t total = memory / MEMORY_SHARE;
    struct rlimit lockable;
    if (size == BUFFER_LOCKABLE && getrlimit(RLIMIT_MEMLOCK, &lockable) == 0)
        total = MIN(total, lockable.rlim_cur);
    return perf_buffer_within(MIN(USEFUL_BUFFER, DEFAULT_BUFFER + total / cpus));
}

struct perf_command request_command(const struct request *request, struct concessions concessions)
{
    struct perf_command command = {0};
    ARRAY_FOREACH(option, &request->given->options)
        array_push(&command.options, *option);
    perf_command_suit_stream(&command);
    if (!request->given->program.count && !perf_command_has_target(&command))
        perf_command_add(&command, "-a", NULL);
    choose_events(&command, request, concessions);
    const struct perf_option *graph = perf_command_find(&command, "call-graph");
    if (!graph || strcmp(graph->value, "dwarf") == 0)
        perf_command_set(&command, "call-graph", "dwarf,%d", LARGEST_DUMP);
    if (concessions.omits_kernel)
        perf_command_add(&command, "--user-callchains", NULL);
    if (!perf_command_find(&command, "clockid"))
        perf_command_set(&command, "clockid", "mono");
    if (!perf_command_find(&command, "mmap-pages") && concessions.buffer != BUFFER_OF_PERF)
        perf_command_set(&command, "mmap-pages", "%" PRIu64 "K",
                         buffer_bytes(concessions.buffer) / 1024);
    /* Only they tell apart the builds that run at one path in turn. */
    if (!concessions.omits_build_ids)
        perf_command_add(&command, "--buildid-mmap", NULL);
    perf_command_set(&command, "output", "-");
    return command;
}

static bool refuses_events(const char *messages)
{
    return strstr(messages, "perf_event_paranoid");
}

static bool refuses_buffer(const char *messages)
{
    return strstr(messages, "error mapping pages") || strstr(messages, "failed to mmap");
}

static bool give_up(bool *is_omitted, bool is_refused)
{
    bool helps = is_refused && !*is_omitted;
    *is_omitted |= helps;
    return helps;
}

bool concede(struct concessions *concessions, const char *messages)
{
    /* A thread exited after perf had listed it, and before perf had attached to it. */
    if (strstr(messages, "sys_perf_event_open() syscall returned with 3 "))
        return concessions->repeats++ < MOST_REPEATS;
    if (refuses_buffer(messages) && concessions->buffer != BUFFER_OF_PERF) {
        concessions->buffer++;
        return true;
    }
    if (give_up(&concessions->omits_kernel, refuses_events(messages))) {
        concessions->buffer = MAX(concessions->buffer, BUFFER_LOCKABLE);
        return true;
    }
    return give_up(&concessions->omits_control, strstr(messages, "unknown option `control")) ||
           give_up(&concessions->omits_build_ids,
                   strstr(messages, "unknown option `buildid-mmap") ||
                       strstr(messages, "build id in mmap"));
}

const char *way_out_of(const char *messages)
{
    if (refuses_buffer(messages))
        return "; give a smaller -m, or raise the limit with ulimit -l";
    if (refuses_events(messages))
        return "; run it with sudo, or allow it with: sudo sysctl kernel.perf_event_paranoid=1 (0 "
               "for -a and -C). In a container, add the capability PERFMON";
    return messages[0] ? "" : "; if it gave no cause, run it again with -v and without -q";
}
