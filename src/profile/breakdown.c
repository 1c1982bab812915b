#include "profile/breakdown.h"

#include "base/numbers.h"
#include "profile/summary.h"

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
                                  grouping == GROUP_BY_THREAD ? thread->tid : -1};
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

/* A process has its main thread's last name; failing that, that of the first thread seen. */
static const char *process_name(const struct profile *profile, const struct profile_stack *stack,
                                const char *so_far)
{
    const struct profile_thread *thread = profile_thread(profile, stack->thread);
    return !so_far || thread->pid == thread->tid ? profile_string(profile, thread->comm) : so_far;
}

struct groups break_down(const struct profile *profile, enum grouping grouping)
{
    struct groups groups = {0};
    struct interner keys = {0};
    ARRAY_FOREACH(stack, &profile->stacks) {
        struct group_key key = key_of(profile, stack, grouping);
        if (grouping == GROUP_BY_PROCESS)
            key.name = NULL;
        uint32_t index = intern(&keys, &key, sizeof key);
        if (index == groups.count)
            array_push(
                &groups,
                (struct group){.name = key.name, .file = key.file, .pid = key.pid, .tid = key.tid});
        struct group *group = &groups.items[index];
        if (grouping == GROUP_BY_PROCESS)
            group->name = process_name(profile, stack, group->name);
        group->samples[stack->outcome] += stack->samples;
        group->weights[stack->outcome] =
            add_saturating(group->weights[stack->outcome], stack->weight);
    }
    interner_free(&keys);
    array_sort(&groups, compare_groups);
    return groups;
}
