#include "stats/breakdown.h"

#include "base/numbers.h"
#include "stats/summary.h"

struct group_key {
    const char *name, *file;
    int32_t pid, tid;
};

/* Stitching does not change where the walk itself ended. NULL if there is no frame. */
static const struct profile_location *last_reached(const struct profile *profile,
                                                   const struct profile_stack *stack)
{
    const struct profile_location *last = NULL;
    for (uint32_t chain = stack->chain; chain; chain = chain_callers(profile, chain)) {
        const struct profile_location *location =
            profile_location(profile, chain_leaf(profile, chain));
        last = location->flags & LOCATION_BORROWED ? last : location;
    }
    return last;
}

static struct group_key key_of(const struct profile *profile, const struct profile_stack *stack,
                               enum grouping grouping)
{
    if (grouping == GROUP_BY_PROCESS || grouping == GROUP_BY_THREAD) {
        const struct profile_thread *thread = profile_thread(profile, stack->thread);
        return (struct group_key){profile_string(profile, thread->comm), NULL, thread->pid,
                                  thread->tid};
    }
    const struct profile_location *last = last_reached(profile, stack);
    const char *path =
        profile_string(profile, last ? profile_module(profile, last->module)->path : 0);
    if (grouping == GROUP_BY_FILE)
        return (struct group_key){path, NULL, -1, -1};
    string_id function = last ? last->frames[last->frame_count - 1].function : 0;
    return (struct group_key){profile_string(profile, function), path, -1, -1};
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    int order = COMPARE(truncated_count(b->samples), truncated_count(a->samples));
    order = order ? order : COMPARE(unwindable_count(b->samples), unwindable_count(a->samples));
    order = order ? order : COMPARE(a->pid, b->pid);
    order = order ? order : COMPARE(a->tid, b->tid);
    order = order ? order : strcmp(a->name, b->name);
    return order || !a->file ? order : strcmp(a->file, b->file);
}

static void add_to_group(struct group *group, enum outcome outcome, uint64_t samples,
                         uint64_t weight)
{
    group->samples[outcome] += samples;
    group->weights[outcome] = add_saturating(group->weights[outcome], weight);
}

/* A process goes by its main thread's name; among several, by the one with the most samples. */
static bool names_process_better(const struct group *a, const struct group *b)
{
    int order = COMPARE(a->pid == a->tid, b->pid == b->tid);
    order = order ? order : COMPARE(unwindable_count(a->samples), unwindable_count(b->samples));
    return (order ? order : strcmp(b->name, a->name)) > 0;
}

static struct groups sum_processes(const struct groups *threads)
{
    struct groups processes = {0};
    struct interner pids = {0};
    const struct group **namers = allocate(threads->count, sizeof(const struct group *));
    ARRAY_FOREACH(thread, threads) {
        uint32_t index = intern(&pids, &thread->pid, sizeof thread->pid);
        array_resize(&processes, interner_count(&pids));
        if (!namers[index] || names_process_better(thread, namers[index]))
            namers[index] = thread;
        struct group *process = &processes.items[index];
        process->name = namers[index]->name;
        process->pid = thread->pid;
        process->tid = -1;
        for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
            add_to_group(process, outcome, thread->samples[outcome], thread->weights[outcome]);
    }
    free(namers);
    interner_free(&pids);
    return processes;
}

struct groups break_down(const struct profile *profile, enum grouping grouping)
{
    struct groups groups = {0};
    struct interner keys = {0};
    ARRAY_FOREACH(stack, &profile->stacks) {
        struct group_key key = key_of(profile, stack, grouping);
        uint32_t index = intern(&keys, &key, sizeof key);
        if (!groups.items || index == groups.count)
            array_push(
                &groups,
                (struct group){.name = key.name, .file = key.file, .pid = key.pid, .tid = key.tid});
        add_to_group(&groups.items[index], stack->outcome, stack->samples, stack->weight);
    }
    interner_free(&keys);
    if (grouping == GROUP_BY_PROCESS) {
        struct groups threads = groups;
        groups = sum_processes(&threads);
        array_free(&threads);
    }
    array_sort(&groups, compare_groups);
    return groups;
}
