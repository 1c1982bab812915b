#include "process/machine.h"

#include "base/interner.h"
#include "base/numbers.h"
#include "image/host.h"
#include "process/mappings.h"

#include <inttypes.h>
#include <stdio.h>

/* The least time between sweeps, and so the least for which a thread outlives its EXIT. */
#define SWEEP_INTERVAL (10 * (uint64_t)NANOSECONDS_PER_SECOND)

struct process {
    struct process_memory memory;
    uint32_t generation; /* counts the programs that have had this pid */
    bool in_exec;
    bool is_deserted; /* only during a sweep */
};

/* Threads outlive their EXIT: the last samples, and off-CPU totals, come after it. */
struct thread {
    int32_t pid;
    struct process *process;
    const char *comm; /* NULL when never named */
    uint32_t life;    /* with `stack`, valid for `generation` of the process */
    uint32_t generation;
    struct address_range stack;
    uint64_t stack_searched_at; /* the page of the last sp that was in no known mapping */
    bool has_exited;
    bool is_stale; /* it had exited by the last sweep, and has not been seen since */
};

struct machine {
    struct mapping_context context;
    struct kernel_memory kernel;
    struct table threads, processes;
    struct interner names;
    struct arena arena;
    uint32_t lives;
    uint64_t swept_at;
    size_t exits_since_sweep;
    struct stored_sites *stored_sites;
    ARRAY(const struct jit_process *) dump_writers;
};

struct machine *machine_create(const struct recording *recording, struct module_store *modules)
{
    struct machine *machine = allocate(1, sizeof *machine);
    machine->context = (struct mapping_context){.recording = recording, .modules = modules};
    return machine;
}

static void destroy_process(struct process *process)
{
    if (process)
        process_memory_free(&process->memory);
    free(process);
}

void machine_destroy(struct machine *machine)
{
    TABLE_FOREACH(slot, &machine->processes)
        destroy_process(slot->pointer);
    TABLE_FOREACH(slot, &machine->threads)
        free(slot->pointer);
    address_space_release(machine->kernel.code);
    array_free(&machine->dump_writers);
    table_free(&machine->threads);
    table_free(&machine->processes);
    interner_free(&machine->names);
    arena_free(&machine->arena);
    free(machine);
}

/* A pipe describes its machine in records, so this waits until the description is needed. */
static const struct mapping_context *context_of(struct machine *machine)
{
    struct mapping_context *context = &machine->context;
    if (!context->origin) {
        const struct recording_info *info = recording_info(context->recording);
        struct origin origin = {
            .hostname = info->hostname,
            .kernel_release = info->kernel_release,
            .recorded_at = info->written_at,
            .clock_date = info->clock_reference.date,
            .clock_time = info->clock_reference.time,
        };
        origin.host_booted_by = recorded_on_this_host(&origin) ? host_booted_by() : 0;
        context->origin = module_store_origin(context->modules, origin);
    }
    return context;
}

static const char *keep_name(struct machine *machine, const char *name)
{
    uint32_t id = intern_string(&machine->names, name);
    return interned(&machine->names, id);
}

static void *find_or_make(struct table *table, int32_t id, size_t size)
{
    struct table_slot *slot = table_find_or_add(table, (uint32_t)id);
    if (!slot->pointer)
        slot->pointer = allocate(1, size);
    return slot->pointer;
}

static struct process *process_of(struct machine *machine, int32_t pid)
{
    return find_or_make(&machine->processes, pid, sizeof(struct process));
}

static void begin_life(struct machine *machine, struct thread *thread, int32_t pid,
                       const char *comm)
{
    struct process *process = process_of(machine, pid);
    *thread = (struct thread){.pid = pid,
                              .process = process,
                              .comm = comm,
                              .life = machine->lives++,
                              .generation = process->generation};
}

static struct thread *thread_of(struct machine *machine, int32_t pid, int32_t tid)
{
    struct thread *thread = find_or_make(&machine->threads, tid, sizeof *thread);
    if (!thread->process || thread->pid != pid)
        begin_life(machine, thread, pid, NULL);
    else if (thread->generation != thread->process->generation)
        begin_life(machine, thread, pid, thread->comm);
    else if (thread->is_stale)
        thread->is_stale = false;
    return thread;
}

static void replace_memory(struct process *process, struct process_memory memory)
{
    process_memory_free(&process->memory);
    *process = (struct process){.memory = memory, .generation = process->generation + 1};
}

static void apply_comm(struct machine *machine, const struct comm_record *record)
{
    struct thread *thread = thread_of(machine, record->pid, record->tid);
    thread->comm = record->name[0] ? keep_name(machine, record->name) : NULL;
    if (record->exec) {
        /* Another thread may have taken over the id of the main one. */
        thread->has_exited = false;
        replace_memory(thread->process, (struct process_memory){0});
        thread->process->in_exec = true;
    }
}

static void apply_fork(struct machine *machine, const struct task_record *record, uint64_t time)
{
    struct thread *parent = thread_of(machine, record->parent_pid, record->parent_tid);
    if (record->pid != record->parent_pid && !record->synthesized)
        replace_memory(process_of(machine, record->pid),
                       process_memory_fork(&parent->process->memory, time));
    struct thread *child = thread_of(machine, record->pid, record->tid);
    bool keeps_name = record->synthesized && child->comm;
    begin_life(machine, child, record->pid, keeps_name ? child->comm : parent->comm);
}

static void apply_mapping(struct machine *machine, const struct mapping_record *record,
                          uint64_t time)
{
    machine->context.time = time;
    if (record->kernel) {
        kernel_memory_map(&machine->kernel, context_of(machine), record);
        machine->context.kernel_build_id = machine->kernel.kernel->boot->build_id;
    } else if (record->length) {
        struct process_memory *memory = &process_of(machine, record->pid)->memory;
        process_memory_map(memory, context_of(machine), record);
        if (memory->anonymous && jit_is_dump_path(record->path))
            array_push(&machine->dump_writers, memory->anonymous->jit);
    }
}

/* Frees the stale threads, and marks the processes that are left with none. */
static void sweep_threads(struct table *threads)
{
    for (size_t i = 0; i < threads->capacity; i++) {
        struct table_slot *slot = &threads->slots[i];
        for (struct thread *thread; (thread = slot->pointer) && thread->is_stale;) {
            thread->process->is_deserted = true;
            free(thread);
            table_remove(threads, slot);
        }
    }
    for (size_t i = 0; i < threads->capacity; i++) {
        struct thread *thread = threads->slots[i].pointer;
        if (thread) {
            thread->process->is_deserted = false;
            thread->is_stale = thread->has_exited;
        }
    }
}

static void sweep_processes(struct table *processes)
{
    for (size_t i = 0; i < processes->capacity; i++) {
        struct table_slot *slot = &processes->slots[i];
        for (struct process *process; (process = slot->pointer) && process->is_deserted;) {
            destroy_process(process);
            table_remove(processes, slot);
        }
    }
}

/* perf's off-CPU totals come at the very end, for threads that may have exited long before. */
static bool expects_late_samples(const struct machine *machine)
{
    ARRAY_FOREACH(event, &recording_info(machine->context.recording)->events)
        if (event->role == ROLE_SLEEPING)
            return true;
    return false;
}

static void apply_exit(struct machine *machine, const struct task_record *record, uint64_t time)
{
    struct thread *thread = thread_of(machine, record->pid, record->tid);
    thread->has_exited = true;
    if (record->pid == record->tid)
        process_memory_forget_stacks(&thread->process->memory);
    /* A sweep visits every slot, so it waits for enough exits to pay for that. */
    size_t slots = machine->threads.capacity + machine->processes.capacity;
    if (++machine->exits_since_sweep < slots / 64 ||
        time < add_saturating(machine->swept_at, SWEEP_INTERVAL))
        return;
    machine->swept_at = time;
    machine->exits_since_sweep = 0;
    if (!expects_late_samples(machine)) {
        sweep_threads(&machine->threads);
        sweep_processes(&machine->processes);
    }
}

void machine_apply(struct machine *machine, const struct record *record)
{
    switch (record->kind) {
    case RECORD_MAPPING:
        apply_mapping(machine, &record->mapping, record->time);
        break;
    case RECORD_KERNEL_SYMBOL:
        kernel_memory_map_symbol(&machine->kernel, context_of(machine), &record->kernel_symbol);
        break;
    case RECORD_STORED_NAME:
        stored_sites_add(&machine->stored_sites, &record->stored_name, machine->context.modules,
                         &machine->arena);
        break;
    case RECORD_COMM:
        apply_comm(machine, &record->comm);
        break;
    case RECORD_FORK:
        apply_fork(machine, &record->task, record->time);
        break;
    case RECORD_EXIT:
        apply_exit(machine, &record->task, record->time);
        break;
    case RECORD_SAMPLE:
    case RECORD_SWITCH:
        break;
    }
}

const char *machine_jit_problem(const struct machine *machine)
{
    const char *problem = NULL;
    ARRAY_FOREACH(writer, &machine->dump_writers)
        problem = problem ?: jit_process_problem(*writer);
    return problem;
}

/* Named as perf names it. */
static const char *default_name(struct machine *machine, int32_t tid)
{
    char name[16];
    snprintf(name, sizeof name, ":%" PRId32, tid);
    return keep_name(machine, tid == 0 ? "swapper" : name);
}

static struct address_range stack_of(struct thread *thread, uint64_t sp)
{
    uint64_t page = sp >> 12;
    if (sp >= thread->stack.start && sp < thread->stack.end)
        return thread->stack;
    if (page == 0 || page == thread->stack_searched_at)
        return (struct address_range){0};
    struct address_range found = process_memory_stack(&thread->process->memory, sp);
    if (found.end)
        thread->stack = found;
    else
        thread->stack_searched_at = page;
    return found;
}

struct task machine_task(struct machine *machine, const struct sample_record *sample, uint64_t sp)
{
    struct thread *thread = thread_of(machine, sample->pid, sample->tid);
    if (!thread->comm)
        thread->comm = default_name(machine, sample->tid);
    if (thread->process->memory.inherited)
        process_memory_anonymous(&thread->process->memory, context_of(machine), sample->pid);
    /* A needless store would take the cache line from the worker that read last. */
    if (sample->mode == SAMPLE_MODE_USER && thread->process->in_exec)
        thread->process->in_exec = false;
    return (struct task){
        .comm = thread->comm,
        .life = thread->life,
        .in_exec = thread->process->in_exec,
        .runtimes = thread->process->memory.runtimes,
        .jit_frames = runtime_jit_frames(thread->process->memory.runtimes),
        .stack = stack_of(thread, sp),
        .code = thread->process->memory.code,
        .stored_sites = machine->stored_sites,
        .kernel_code = machine->kernel.code,
        .kernel = kernel_memory_kernel(&machine->kernel, context_of(machine)),
    };
}

enum jit_frames machine_survey_frames(struct machine *machine, const struct sample_record *sample,
                                      uint64_t sp, uint64_t fp)
{
    struct process_memory *memory = &process_of(machine, sample->pid)->memory;
    return survey_shows_frames(&memory->survey, memory->code, sample, sp, fp) ? JIT_FRAMES_ALL
                                                                              : JIT_FRAMES_SOME;
}
