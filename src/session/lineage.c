#include "session/lineage.h"

/* One use of a pid. */
struct ancestor {
    int32_t pid, head;
    bool is_traced; /* `head` is known */
    struct ancestor *parent;
};

static struct ancestor *process_of(struct lineage *lineage, int32_t pid, bool is_new)
{
    struct table_slot *slot = table_find_or_add(&lineage->processes, (uint32_t)pid);
    if (!slot->pointer || is_new) {
        slot->pointer = arena_allocate(&lineage->arena, sizeof(struct ancestor));
        *(struct ancestor *)slot->pointer = (struct ancestor){.pid = pid, .head = pid};
    }
    return slot->pointer;
}

void lineage_follow(struct lineage *lineage, const struct filter *filter,
                    const struct record *record)
{
    const struct task_record *task = &record->task;
    if (!filter->keeps_descendants || record->kind != RECORD_FORK || task->pid == task->parent_pid)
        return;
    /* perf may list a running process after its children, which must keep their link to it. */
    struct ancestor *parent = process_of(lineage, task->parent_pid, false);
    process_of(lineage, task->pid, !task->synthesized)->parent = parent;
}

void lineage_free(struct lineage *lineage)
{
    table_free(&lineage->processes);
    arena_free(&lineage->arena);
}

int32_t lineage_head(struct lineage *lineage, const struct filter *filter, int32_t pid)
{
    struct ancestor *process = table_get(&lineage->processes, (uint32_t)pid);
    if (!process)
        return pid;
    /* Marking on the way up ends a cycle, which only a damaged recording has. */
    struct ancestor *top = process;
    for (; !top->is_traced && top->parent && !id_list_has(&filter->pids, top->pid);
         top = top->parent)
        top->is_traced = true;
    for (struct ancestor *step = process; step != top; step = step->parent)
        step->head = top->head;
    return process->head;
}
