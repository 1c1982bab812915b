#include "recorder.h"

#include "base/array.h"
#include "images.h"
#include "mappings.h"
#include "perf_file.h"
#include "shadow.h"
#include "tracee.h"
#include "truth_file.h"

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

/* A sample's pc and true chain, until its registers and stack are taken. */
struct begun_sample {
    uint64_t pc;
    frame_id top;
    uint64_t first_step, last_step;
};

struct thread {
    struct task_id id;
    size_t process; /* index in recorder.processes */
    frame_id top;
    struct tracee state;            /* at the last stop */
    struct instruction instruction; /* the one at state.pc */
    uint64_t steps;
    ARRAY(struct begun_sample) begun; /* oldest first */
    bool signalled; /* it was resumed with a signal, which may have started a handler */
};

struct recorder {
    const struct recorder_options *options;
    struct perf_file perf;
    struct truth_file truth;
    struct shadow shadow;
    unsigned random_state;
    ARRAY(mapping_list) processes;
    ARRAY(struct thread) threads;
    ARRAY(pid_t) early_children; /* stopped before their parent reported them */
};

static mapping_list *mappings_of(struct recorder *recorder, const struct thread *thread)
{
    return &recorder->processes.items[thread->process];
}

static void announce_mapping(struct recorder *recorder, struct task_id task,
                             struct mapping *mapping)
{
    perf_file_mapping(&recorder->perf, task, mapping);
    if (!mapping_is_code(mapping))
        return;
    struct mapped_image image =
        mapped_image_describe(task.tid, mapping, recorder->options->build_id_cache);
    perf_file_build_id(&recorder->perf, &image);
    mapping->number = truth_file_mapping(&recorder->truth, mapping, image.load_bias);
}

static void refresh_mappings(struct recorder *recorder, const struct thread *thread)
{
    mapping_list *known = mappings_of(recorder, thread);
    mapping_list current = mappings_read(thread->id.tid);
    for (size_t i = 0; i < current.count; i++) {
        struct mapping *mapping = &current.items[i];
        const struct mapping *old = mappings_find(known, mapping->start);
        if (old != NULL && mapping_equals(old, mapping))
            mapping->number = old->number;
        else
            announce_mapping(recorder, thread->id, mapping);
    }
    array_free(known);
    *known = current;
}

static void finish_sample(struct recorder *recorder, const struct thread *thread,
                          struct begun_sample sample)
{
    const struct tracee *state = &thread->state;
    uint8_t stack[MOST_STACK_BYTES];
    size_t size = tracee_read(state->tid, state->sp, stack, recorder->options->stack_size);
    perf_file_sample(&recorder->perf, thread->id, sample.pc, state, stack, size);
    truth_file_sample(&recorder->truth, sample.pc, mappings_of(recorder, thread), sample.top,
                      shadow_frames_held(&recorder->shadow, sample.top, state, stack, size));
}

static void begin_sample(struct recorder *recorder, struct thread *thread)
{
    uint32_t most = recorder->options->most_skid;
    uint64_t skid = most ? 1 + (uint32_t)rand_r(&recorder->random_state) % most : 0;
    array_push(&thread->begun, (struct begun_sample){thread->state.pc, thread->top, thread->steps,
                                                     thread->steps + skid});
}

static void finish_due_samples(struct recorder *recorder, struct thread *thread)
{
    size_t kept = 0;
    ARRAY_FOREACH(sample, &thread->begun) {
        if (sample->last_step == thread->steps)
            finish_sample(recorder, thread, *sample);
        else
            thread->begun.items[kept++] = *sample;
    }
    thread->begun.count = kept;
}

/* A precise event samples only instructions that have run, and a handler has come before this one.
 */
static void drop_interrupted_sample(struct thread *thread)
{
    if (thread->begun.count && array_last(&thread->begun)->first_step + 1 == thread->steps)
        thread->begun.count--;
}

/* The thread stands before a new instruction, and its shadow stack is up to date. */
static void arrive(struct recorder *recorder, struct thread *thread, const struct tracee *state)
{
    thread->state = *state;
    thread->instruction = tracee_next_instruction(state);
    truth_file_new_frames(&recorder->truth, &recorder->shadow, mappings_of(recorder, thread));
    if (thread->steps % recorder->options->sample_every == 0)
        begin_sample(recorder, thread);
    finish_due_samples(recorder, thread);
    thread->steps++;
}

static void resume(struct thread *thread, int signal_number)
{
    thread->signalled = signal_number != 0;
    tracee_request(PTRACE_SINGLESTEP, thread->id.tid, 0, (uint64_t)signal_number);
}

/* The kernel reports a handler's start with the signal's number in place of a trap code. */
static bool has_entered_handler(const struct thread *thread)
{
    siginfo_t information = {0};
    if (thread->signalled)
        tracee_request(PTRACE_GETSIGINFO, thread->id.tid, 0, (uintptr_t)&information);
    return information.si_code == SIGTRAP;
}

static void follow_instruction(struct recorder *recorder, struct thread *thread,
                               const struct tracee *state)
{
    if (thread->instruction.kind == INSTRUCTION_SYSTEM_CALL)
        refresh_mappings(recorder, thread);
    struct step step = {thread->id.pid, thread->instruction, state, mappings_of(recorder, thread)};
    struct step_result result = shadow_step(&recorder->shadow, thread->top, &step);
    if (result.destination != NO_FRAME)
        truth_file_jump(&recorder->truth, thread->top, result.destination);
    thread->top = result.top;
}

static void on_signal_stop(struct recorder *recorder, struct thread *thread, int signal_number)
{
    struct tracee state = tracee_inspect(thread->id.tid);
    if (tracee_is_gone(&state))
        return;
    int to_deliver = signal_number == SIGTRAP ? 0 : signal_number;
    if (signal_number == SIGTRAP && has_entered_handler(thread)) {
        drop_interrupted_sample(thread);
        thread->top = shadow_enter_handler(&recorder->shadow, thread->top, thread->id.pid, &state);
        arrive(recorder, thread, &state);
    } else if (state.pc != thread->state.pc || state.sp != thread->state.sp) {
        /* Not so after a fault, a restarted system call or one round of a `rep` instruction. */
        follow_instruction(recorder, thread, &state);
        arrive(recorder, thread, &state);
        uint32_t interval = recorder->options->interrupt_every;
        if (to_deliver == 0 && interval != 0 && thread->steps % interval == 0)
            to_deliver = SIGURG;
    }
    resume(thread, to_deliver);
}

static void read_name(pid_t tid, char *name, int size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/comm", tid);
    FILE *file = fopen(path, "re");
    if (file == NULL || fgets(name, size, file) == NULL)
        err(EXIT_FAILURE, "%s", path);
    fclose(file);
    name[strcspn(name, "\n")] = '\0';
}

static void on_exec(struct recorder *recorder, struct thread *thread)
{
    char name[32];
    read_name(thread->id.tid, name, sizeof name);
    perf_file_exec(&recorder->perf, thread->id, name);
    if (!recorder->options->with_loader)
        tracee_run_to_entry(thread->id.tid);
    array_free(mappings_of(recorder, thread));
    refresh_mappings(recorder, thread);
    thread->top = NO_FRAME;
    thread->begun.count = 0;
    struct tracee state = tracee_inspect(thread->id.tid);
    arrive(recorder, thread, &state);
    resume(thread, 0);
}

static void await_first_stop(struct recorder *recorder, pid_t child)
{
    for (size_t i = 0; i < recorder->early_children.count; i++) {
        if (recorder->early_children.items[i] == child) {
            recorder->early_children.items[i] = 0;
            return;
        }
    }
    if (waitpid(child, NULL, __WALL) != child)
        err(EXIT_FAILURE, "waiting for the new thread %d", child);
}

static size_t add_process(struct recorder *recorder, const mapping_list *inherited)
{
    mapping_list copy = {0};
    for (size_t i = 0; i < inherited->count; i++)
        array_push(&copy, inherited->items[i]);
    array_push(&recorder->processes, copy);
    return recorder->processes.count - 1;
}

/* Invalidates `parent`. */
static void on_new_task(struct recorder *recorder, struct thread *parent)
{
    unsigned long message = 0;
    tracee_request(PTRACE_GETEVENTMSG, parent->id.tid, 0, (uintptr_t)&message);
    pid_t tid = (pid_t)message;
    await_first_stop(recorder, tid);

    struct thread child = {.id = {parent->id.pid, tid}, .process = parent->process};
    bool same_process = tgkill(parent->id.pid, tid, 0) == 0;
    if (!same_process) {
        child.id.pid = tid;
        child.process = add_process(recorder, mappings_of(recorder, parent));
    }
    struct tracee state = tracee_inspect(tid);
    /* A task that was given its own stack has no callers. */
    if (state.sp == tracee_inspect(parent->id.tid).sp)
        child.top = parent->top;
    perf_file_fork(&recorder->perf, child.id, parent->id);
    arrive(recorder, &child, &state);
    resume(&child, 0);
    resume(parent, 0);
    array_push(&recorder->threads, child);
}

static struct thread *find_thread(struct recorder *recorder, pid_t tid)
{
    for (size_t i = 0; i < recorder->threads.count; i++) {
        if (recorder->threads.items[i].id.tid == tid)
            return &recorder->threads.items[i];
    }
    return NULL;
}

static void on_status(struct recorder *recorder, pid_t tid, int status)
{
    struct thread *thread = find_thread(recorder, tid);
    int event = status >> 16;
    if (thread == NULL) {
        array_push(&recorder->early_children, tid);
    } else if (!WIFSTOPPED(status)) {
        perf_file_exit(&recorder->perf, thread->id);
        array_free(&thread->begun);
        *thread = recorder->threads.items[--recorder->threads.count];
    } else if (event == PTRACE_EVENT_EXEC) {
        on_exec(recorder, thread);
    } else if (event != 0) {
        on_new_task(recorder, thread);
    } else {
        on_signal_stop(recorder, thread, WSTOPSIG(status));
    }
}

/* Stack dumps would hold the environment, so there is none. Addresses are fixed where the system
 * allows it, so that they can be compared between runs. */
static pid_t launch(char **command)
{
    pid_t pid = fork();
    if (pid == 0) {
        personality(ADDR_NO_RANDOMIZE);
        tracee_request(PTRACE_TRACEME, 0, 0, 0);
        raise(SIGSTOP);
        execvpe(command[0], command, (char *[]){NULL});
        err(EXIT_FAILURE, "cannot run %s", command[0]);
    }
    int status;
    if (pid < 0 || waitpid(pid, &status, 0) != pid || !WIFSTOPPED(status))
        errx(EX_NOPERM, "cannot trace %s; is ptrace allowed here?", command[0]);
    tracee_request(PTRACE_SETOPTIONS, pid, 0,
                   PTRACE_O_EXITKILL | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
                       PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK);
    tracee_request(PTRACE_CONT, pid, 0, 0);
    return pid;
}

int record(const struct recorder_options *options, FILE *perf_data, FILE *true_chains)
{
    pid_t pid = launch(options->command);
    struct recorder recorder = {
        .options = options,
        .perf = perf_file_start(perf_data, options->stack_size, options->most_skid != 0),
        .truth = {.file = true_chains}};
    struct thread first = {.id = {pid, pid}, .process = add_process(&recorder, &(mapping_list){0})};
    array_push(&recorder.threads, first);

    int program_status = 0;
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, __WALL)) > 0;) {
        if (tid == pid)
            program_status = status;
        on_status(&recorder, tid, status);
    }

    perf_file_finish(&recorder.perf);
    for (size_t i = 0; i < recorder.processes.count; i++)
        array_free(&recorder.processes.items[i]);
    array_free(&recorder.processes);
    array_free(&recorder.threads);
    array_free(&recorder.early_children);
    array_free(&recorder.shadow.frames);
    return program_status;
}
