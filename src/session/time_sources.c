#include "session/time_sources.h"

#include "profile/waiting.h"
#include "stats/perf_command.h"

/* Unlike sched:sched_switch, it needs no tracefs and keeps its period in spite of -F. */
#define EVERY_SWITCH "context-switches/period=1/"

enum derived_event derived_event_named(const char *name)
{
    if (name && strcmp(name, EVENT_WALL) == 0)
        return DERIVED_WALL;
    return name && strcmp(name, EVENT_OFF_CPU) == 0 ? DERIVED_OFF_CPU : DERIVED_NONE;
}

static int merit(const struct event *event)
{
    return 4 * (event->stack_size != 0) + 2 * event->has_chain + (event->tracepoint != NULL);
}

static const struct event *best_in_role(const struct recording_info *info, enum event_role role)
{
    const struct event *best = NULL;
    ARRAY_FOREACH(event, &info->events)
        if (event->role == role && event->has_time && (!best || merit(event) > merit(best)))
            best = event;
    return best;
}

/* A thread that runs on another CPU would pass for waiting. */
static bool misses_cpus(const struct recording_info *info)
{
    return info->is_system_wide && info->most_counters && info->most_counters < info->online_cpus;
}

struct time_sources time_sources_find(const struct recording_info *info)
{
    const struct event *running = best_in_role(info, ROLE_RUNNING);
    const struct event *leaving = best_in_role(info, ROLE_LEAVING);
    const struct event *sleeping = best_in_role(info, ROLE_SLEEPING);
    struct time_sources sources = {
        .running = running ? running->family : NULL,
        .waiting = leaving ? leaving->family : NULL,
    };
    if (info->has_switch_records && !misses_cpus(info) && (leaving || !sleeping))
        sources.intervals = INTERVALS_FROM_SWITCH_RECORDS;
    else if (info->is_system_wide && !misses_cpus(info) && leaving && leaving->tracepoint)
        sources.intervals = INTERVALS_FROM_TRACEPOINT;
    else if (sleeping)
        sources = (struct time_sources){
            INTERVALS_FROM_PERF, running && running->counts_nanoseconds ? running->family : NULL,
            sleeping->family};
    return sources;
}

static void add_missing_events(struct perf_command *command, const struct time_sources *sources)
{
    if (command->is_ours) {
        perf_command_remove(command, "--wall");
        perf_command_add(command, "--wall", NULL);
        return;
    }
    if (!perf_command_find(command, "event") || !sources->running)
        perf_command_add(command, "-e", "cpu-clock");
    if (!sources->waiting || sources->intervals == INTERVALS_FROM_PERF)
        perf_command_add(command, "-e", EVERY_SWITCH);
    perf_command_remove(command, "--switch-events");
    perf_command_add(command, "--switch-events", NULL);
    if (!perf_command_find(command, "call-graph") && !perf_command_find(command, "-g"))
        perf_command_set(command, "call-graph", "dwarf");
}

char *time_sources_command(const struct time_sources *sources, const struct recording_info *info)
{
    struct perf_command command =
        perf_command_parse(info->command_line.items, info->command_line.count);
    bool is_known = command.options.count || command.program.count;
    if (misses_cpus(info) && perf_command_remove(&command, "cpu") &&
        !perf_command_find(&command, "all-cpus"))
        perf_command_add(&command, "-a", NULL);
    add_missing_events(&command, is_known ? sources : &(struct time_sources){0});
    return perf_command_finish(&command);
}

void time_sources_refuse(const struct time_sources *sources, const struct recording_info *info,
                         const char *event, struct error *error)
{
    const char *cause = "has no clock for the time on the CPU";
    if (sources->intervals == INTERVALS_NONE)
        cause = misses_cpus(info) ? "does not cover every CPU"
                                  : "does not say when threads leave the CPU and come back";
    char *command = time_sources_command(sources, info);
    fail(error, "%s, which --event %s needs; record again with: %s", cause, event, command);
    free(command);
}
