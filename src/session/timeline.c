#include "session/timeline.h"

#include "base/numbers.h"
#include "perfdata/tracepoints.h"
#include "profile/waiting.h"

enum {
    /* In prev_state. The bit for preemption lies above them, where depends on the kernel. */
    SLEEPING_STATES = 0xff,
    /* In place of a thread that has exited. The kernel may still switch it, as it winds down. */
    EXITED = 1,
};

struct thread {
    int32_t pid, tid, cpu;
    /* LABEL_OFF_CPU until it first shows itself, though it may turn out to have been running. */
    enum time_label state;
    uint64_t since;
    uint64_t gaps;      /* the recording's count at that time */
    uint64_t unclaimed; /* running time since its last sample */
    bool was_sampled;   /* and no record was lost since */
    bool holds_sample;  /* one taken as it left, or is about to leave */
    bool goes_to_sleep; /* by that sample's fields */
    void *copy;         /* of the sample's bytes; NULL while they are in the recording */
    struct pending_sample held;
};

struct switch_fields {
    struct tracepoint_field previous, next, state;
};

struct timeline {
    struct timeline_setup setup;
    const struct module *labels[LABEL_COUNT];
    bool has_fields;
    struct switch_fields fields;
    struct table threads;   /* by tid */
    struct table watched;   /* the tids that perf attached to */
    ARRAY(int32_t) holders; /* threads that took a sample in this batch */
    /* In a pid namespace, from the ids in the tracepoint's fields to those in the records. */
    bool is_in_namespace;
    struct table inner_ids;
    struct table last_switches; /* by CPU, the time of the tracepoint's last sample */
    struct arena arena;
    uint64_t start, end;
};

static bool find_fields(struct tracepoint *tracepoint, struct switch_fields *fields)
{
    return tracepoint_find_field(tracepoint, "prev_pid", &fields->previous) &&
           tracepoint_find_field(tracepoint, "next_pid", &fields->next) &&
           tracepoint_find_field(tracepoint, "prev_state", &fields->state);
}

struct timeline *timeline_create(const struct timeline_setup *setup)
{
    struct timeline timeline = {.setup = *setup};
    ARRAY_FOREACH(event, &setup->info->events)
        if (event->tracepoint && event->family == setup->sources.waiting)
            timeline.has_fields = find_fields(event->tracepoint, &timeline.fields);
    if (setup->sources.intervals == INTERVALS_FROM_TRACEPOINT && !timeline.has_fields)
        return NULL;
    for (enum time_label label = 0; label < LABEL_COUNT; label++)
        timeline.labels[label] = module_for_kernel_symbol(setup->modules, time_label_name(label));
    ARRAY_FOREACH(tid, &setup->info->watched_threads)
        table_find_or_add(&timeline.watched, (uint32_t)*tid)->number = 1;
    return memcpy(allocate(1, sizeof timeline), &timeline, sizeof timeline);
}

/* The copy's memory is the caller's from here on. */
static void *let_go(struct thread *thread)
{
    void *copy = thread->copy;
    if (copy) {
        address_space_release(thread->held.task.code);
        address_space_release(thread->held.task.kernel_code);
    }
    thread->copy = NULL;
    thread->holds_sample = false;
    return copy;
}

static struct thread *thread_in(const struct table_slot *slot)
{
    return slot && slot->number > EXITED ? slot->pointer : NULL;
}

static void forget(struct table_slot *slot)
{
    struct thread *thread = thread_in(slot);
    if (!thread)
        return;
    free(let_go(thread));
    free(thread);
    slot->number = EXITED;
}

void timeline_destroy(struct timeline *timeline)
{
    if (!timeline)
        return;
    for (size_t i = 0; i < timeline->threads.capacity; i++)
        forget(&timeline->threads.slots[i]);
    table_free(&timeline->threads);
    table_free(&timeline->watched);
    table_free(&timeline->inner_ids);
    table_free(&timeline->last_switches);
    arena_free(&timeline->arena);
    array_free(&timeline->holders);
    free(timeline);
}

static void give_unsampled(struct timeline *timeline, const struct thread *thread,
                           enum time_label label, uint64_t length)
{
    if (!length)
        return;
    struct pending_sample sample = {
        .record = {.period = length,
                   .pid = thread->pid,
                   .tid = thread->tid,
                   .cpu = thread->cpu,
                   .mode = SAMPLE_MODE_OTHER},
        .event = {.has_time = true, .has_chain = true},
        .time = timeline->end,
        .selected = true,
        .is_unsampled = true,
        .leaf = timeline->labels[label],
        .heading = timeline->labels[LABEL_NO_SAMPLE],
    };
    sample.task = machine_task(timeline->setup.machine, &sample.record, 0);
    timeline->setup.take(timeline->setup.context, &sample, NULL);
}

static void give_wait(struct timeline *timeline, struct thread *thread, uint64_t length)
{
    thread->held.record.period = length;
    thread->held.delay = timeline->end - thread->held.time;
    thread->held.leaf = timeline->labels[thread->state];
    timeline->setup.take(timeline->setup.context, &thread->held, thread->copy);
    let_go(thread);
}

static bool is_off(const struct thread *thread)
{
    return thread->state == LABEL_BLOCKED || thread->state == LABEL_PREEMPTED;
}

/*
 * Ends the thread's interval, in which it is known to have been running, or known not to. If that
 * is a surprise, or any record was lost meanwhile, it may have come and gone unseen.
 */
static void settle_until(struct timeline *timeline, struct thread *thread, uint64_t to,
                         bool was_running)
{
    const struct timeline_setup *setup = &timeline->setup;
    uint64_t from = MAX(thread->since, timeline->start);
    uint64_t length = setup->clip ? setup->clip(setup->context, from, to) : to - from;
    bool is_surprise = was_running ? is_off(thread) : thread->state == LABEL_RUNNING;
    if (is_surprise || thread->gaps != setup->info->gaps) {
        if (setup->counts_running_time || is_surprise || !was_running)
            give_unsampled(timeline, thread, LABEL_LOST, length);
        free(let_go(thread));
        thread->was_sampled = false;
    } else if (was_running) {
        thread->unclaimed += setup->counts_running_time ? length : 0;
    } else if (thread->holds_sample) {
        give_wait(timeline, thread, length);
    } else {
        give_unsampled(timeline, thread, thread->state, length);
    }
    thread->state = LABEL_RUNNING;
    thread->since = to;
    thread->gaps = setup->info->gaps;
}

static void settle(struct timeline *timeline, struct thread *thread, bool was_running)
{
    settle_until(timeline, thread, timeline->end, was_running);
}

static struct thread *add_thread(struct timeline *timeline, struct thread thread)
{
    struct table_slot *slot = table_find_or_add(&timeline->threads, (uint32_t)thread.tid);
    thread.cpu = -1;
    thread.gaps = timeline->setup.info->gaps;
    return slot->pointer = memcpy(allocate(1, sizeof thread), &thread, sizeof thread);
}

/* NULL for the idle task, and for a thread that has exited. */
static struct thread *thread_of(struct timeline *timeline, int32_t pid, int32_t tid)
{
    const struct table_slot *slot = table_find(&timeline->threads, (uint32_t)tid);
    if (slot || tid <= 0)
        return thread_in(slot);
    /* It was there from the start, unless the record of its birth was lost. */
    return add_thread(timeline,
                      (struct thread){pid, tid, .state = LABEL_OFF_CPU,
                                      .since = timeline->setup.info->gaps ? timeline->end : 0});
}

static void end_thread(struct timeline *timeline, struct table_slot *slot, bool was_running)
{
    struct thread *thread = thread_in(slot);
    if (!thread)
        return;
    settle(timeline, thread, was_running);
    give_unsampled(timeline, thread, LABEL_RUNNING, thread->unclaimed);
    forget(slot);
}

/* The tracepoint's prev_state overrides the switch record's flag, which some kernels get wrong. */
static void leave(struct timeline *timeline, struct thread *thread, bool is_preempted)
{
    settle(timeline, thread, true);
    if (thread->holds_sample && timeline->has_fields)
        is_preempted = !thread->goes_to_sleep;
    thread->state = is_preempted ? LABEL_PREEMPTED : LABEL_BLOCKED;
}

static void follow_switch(struct timeline *timeline, const struct switch_record *record)
{
    struct thread *thread = thread_of(timeline, record->pid, record->tid);
    if (thread && record->leaves)
        leave(timeline, thread, record->is_preempted);
    else if (thread)
        settle(timeline, thread, false);
}

/* A new thread waits for a CPU. perf may have listed it already, if it was born as perf started. */
static void follow_fork(struct timeline *timeline, const struct task_record *record)
{
    const struct recording_info *info = timeline->setup.info;
    struct table_slot *slot = table_find(&timeline->threads, (uint32_t)record->tid);
    struct thread *known = thread_in(slot);
    if (known && known->state != LABEL_OFF_CPU)
        end_thread(timeline, slot, is_off(known));
    forget(slot);
    if (record->tid > 0 && (info->is_system_wide || info->watches_children))
        add_thread(timeline, (struct thread){record->pid, record->tid, .state = LABEL_PREEMPTED,
                                             .since = timeline->end});
}

/*
 * A thread that calls exec takes over the main thread's id. No record says that its old id ended.
 */
static void follow_exec(struct timeline *timeline, const struct comm_record *record)
{
    const struct table_slot *own = table_find(&timeline->threads, (uint32_t)record->tid);
    if (!own || thread_in(own))
        return;
    for (size_t i = 0; i < timeline->threads.capacity; i++) {
        const struct thread *thread = thread_in(&timeline->threads.slots[i]);
        if (thread && thread->pid == record->pid)
            end_thread(timeline, &timeline->threads.slots[i], true);
    }
    add_thread(timeline, (struct thread){record->pid, record->tid, .state = LABEL_RUNNING,
                                         .since = timeline->end});
}

static void pass_time(struct timeline *timeline, uint64_t time)
{
    if (!timeline->start)
        timeline->start = time;
    timeline->end = MAX(timeline->end, time);
}

void timeline_follow(struct timeline *timeline, const struct record *record)
{
    pass_time(timeline, record->time);
    switch (record->kind) {
    case RECORD_SWITCH:
        if (timeline->setup.sources.intervals == INTERVALS_FROM_SWITCH_RECORDS)
            follow_switch(timeline, &record->context_switch);
        break;
    case RECORD_FORK:
        if (!record->task.synthesized)
            follow_fork(timeline, &record->task);
        break;
    case RECORD_EXIT:
        if (thread_of(timeline, record->task.pid, record->task.tid))
            end_thread(timeline, table_find(&timeline->threads, (uint32_t)record->task.tid), true);
        break;
    case RECORD_COMM:
        if (record->comm.exec)
            follow_exec(timeline, &record->comm);
        else if (!record->time && (timeline->setup.info->is_system_wide ||
                                   table_find(&timeline->watched, (uint32_t)record->comm.tid)))
            thread_of(timeline, record->comm.pid, record->comm.tid);
        break;
    default:
        break;
    }
}

/*
 * How much running time a sample accounts for. If samples may be missing, a clock's sample accounts
 * only for its own period. After a loss, a sample of cycles accounts for none.
 */
static uint64_t claim_of(const struct timeline *timeline, const struct thread *thread,
                         const struct pending_sample *sample)
{
    uint64_t period = sample->record.period;
    if (!sample->event.counts_nanoseconds)
        return thread->was_sampled || !timeline->setup.info->gaps ? thread->unclaimed : 0;
    bool may_be_missing = !thread->was_sampled || sample->event.misses_a_mode;
    return may_be_missing && thread->unclaimed > period + period / 2 ? period : thread->unclaimed;
}

static void add_running_sample(struct timeline *timeline, struct thread *thread,
                               struct pending_sample sample)
{
    const struct timeline_setup *setup = &timeline->setup;
    if (thread) {
        /* An interrupt may still find it on the CPU, just after it left. */
        if (!is_off(thread))
            settle(timeline, thread, true);
        sample.record.period = claim_of(timeline, thread, &sample);
        give_unsampled(timeline, thread, LABEL_RUNNING, thread->unclaimed - sample.record.period);
        thread->unclaimed = 0;
        thread->was_sampled = true;
    } else if (!sample.event.counts_nanoseconds || sample.record.tid == 0) {
        return;
    } else if (setup->clip) {
        sample.record.period = setup->clip(
            setup->context, sample.time - MIN(sample.record.period, sample.time), sample.time);
    }
    setup->take(setup->context, &sample, NULL);
}

static void hold(struct timeline *timeline, struct thread *thread,
                 const struct pending_sample *sample)
{
    settle(timeline, thread, true);
    free(let_go(thread));
    thread->held = *sample;
    thread->holds_sample = true;
    thread->goes_to_sleep =
        timeline->has_fields &&
        tracepoint_field_value(timeline->fields.state, sample->record.fields) & SLEEPING_STATES;
    array_push(&timeline->holders, thread->tid);
}

static void follow_fields(struct timeline *timeline, struct thread *thread,
                          const struct sample_record *sample)
{
    uint32_t previous = (uint32_t)tracepoint_field_value(timeline->fields.previous, sample->fields);
    uint32_t next = (uint32_t)tracepoint_field_value(timeline->fields.next, sample->fields);
    struct table_slot *last = table_find_or_add(&timeline->last_switches, (uint32_t)sample->cpu);
    last->pointer = last->pointer ?: arena_allocate(&timeline->arena, sizeof(uint64_t));
    *(uint64_t *)last->pointer = timeline->end;
    if (thread && thread->holds_sample)
        leave(timeline, thread, false);
    timeline->is_in_namespace |= sample->tid != -1 && (uint32_t)sample->tid != previous;
    if (timeline->is_in_namespace) {
        if (sample->tid > 0)
            table_find_or_add(&timeline->inner_ids, previous)->number = (uint32_t)sample->tid;
        const struct table_slot *slot = table_find(&timeline->inner_ids, next);
        next = slot ? (uint32_t)slot->number : 0;
    }
    follow_switch(timeline, &(struct switch_record){.pid = (int32_t)next, .tid = (int32_t)next});
}

/*
 * The tracepoint misses some arrivals: the kernel does not sample every task that leaves, and in a
 * pid namespace ids are learnt late. Such a thread was surely off until its CPU's last switch.
 */
static void mend_arrival(struct timeline *timeline, struct thread *thread,
                         const struct pending_sample *sample)
{
    bool proves_running = sample->event.counts_nanoseconds || sample->event.role == ROLE_LEAVING;
    if (thread->state == LABEL_RUNNING || !proves_running || sample->time < thread->since)
        return;
    const uint64_t *last = table_get(&timeline->last_switches, (uint32_t)sample->record.cpu);
    if (!last)
        return;
    settle_until(timeline, thread, MAX(*last, thread->since), false);
    settle(timeline, thread, false);
}

void timeline_add_sample(struct timeline *timeline, const struct pending_sample *sample,
                         bool is_source)
{
    const struct sample_record *record = &sample->record;
    pass_time(timeline, sample->time);
    struct thread *thread = thread_of(timeline, record->pid, record->tid);
    /* No thread that has exited runs in user space: its id has passed to another. */
    if (!thread && record->tid > 0 && record->mode == SAMPLE_MODE_USER)
        thread =
            add_thread(timeline, (struct thread){record->pid, record->tid, .state = LABEL_RUNNING,
                                                 .since = timeline->end});
    if (thread) {
        thread->pid = record->pid;
        thread->cpu = record->cpu;
        if (timeline->setup.sources.intervals == INTERVALS_FROM_TRACEPOINT)
            mend_arrival(timeline, thread, sample);
        if (thread->state == LABEL_OFF_CPU)
            settle(timeline, thread, true);
    }
    if (is_source && sample->event.role == ROLE_RUNNING) {
        add_running_sample(timeline, thread, *sample);
    } else if (is_source) {
        /* One whose chain was deferred comes after its wait has ended. */
        if (thread && sample->time >= thread->since)
            hold(timeline, thread, sample);
        if (timeline->setup.sources.intervals == INTERVALS_FROM_TRACEPOINT)
            follow_fields(timeline, thread, record);
    }
}

static const uint8_t *move_bytes(uint8_t **to, const uint8_t *from, size_t size)
{
    const uint8_t *moved = size ? memcpy(*to, from, size) : NULL;
    *to += size;
    return moved;
}

static void copy_held_sample(struct thread *thread)
{
    struct sample_record *record = &thread->held.record;
    size_t chain_size = 8 * (size_t)record->chain.count;
    size_t registers_size = 8 * (size_t)record->registers.count;
    uint8_t *next = thread->copy =
        reallocate(NULL, chain_size + registers_size + record->stack.size + 1, 1);
    record->chain.data = move_bytes(&next, record->chain.data, chain_size);
    record->registers.data = move_bytes(&next, record->registers.data, registers_size);
    record->stack.data = move_bytes(&next, record->stack.data, record->stack.size);
    record->fields = (struct bytes){0};
    address_space_retain(thread->held.task.code);
    address_space_retain(thread->held.task.kernel_code);
}

void timeline_end_batch(struct timeline *timeline)
{
    ARRAY_FOREACH(tid, &timeline->holders) {
        struct thread *thread = thread_in(table_find(&timeline->threads, (uint32_t)*tid));
        if (thread && thread->holds_sample && !thread->copy)
            copy_held_sample(thread);
    }
    timeline->holders.count = 0;
}

void timeline_finish(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->threads.capacity; i++) {
        struct table_slot *slot = &timeline->threads.slots[i];
        const struct thread *thread = thread_in(slot);
        /* Without a clock, one that never showed itself may as well have run all along. */
        if (thread && (thread->state != LABEL_OFF_CPU || timeline->setup.sources.running))
            end_thread(timeline, slot, thread->state == LABEL_RUNNING);
    }
}
