#include "recorder/recorder.h"

#include "recorder/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READING,
    WRITING,
    EXIT_NOT_RECORDED = 2,
    NICENESS = -10,
    /*
     * Left alone, perf passes samples on only when a buffer is half full, by when their process and
     * its files may be gone. So it is woken this often, through its control pipe.
     */
    PING_INTERVAL_MS = 20,
    /* perf's whole command line must fit in one record of 64 KiB, where each word is padded. */
    MOST_ARGUMENT_BYTES = 24 << 10,
    ARGUMENT_PADDING = 68,
};

/*
 * The two ends of a socket pair. The command starts once it has read two bytes at GATE: one from us
 * and one from the keeper. The keeper exits when GATE is shut down.
 */
enum {
    GATE,
    KEEPER,
};

struct word_list {
    const char **items;
    size_t count, capacity;
};

/* Once the stream has begun, only the watching thread uses this, until recorder_finish(). */
struct recorder {
    const struct recorder_options *options;
    struct concessions concessions;
    struct child command, perf;
    int stream;
    int sockets[2];
    int control[2];
    int signals;
    sigset_t blocked_before;
    int ended_by;         /* the first signal that asked us to end; 0 if none has */
    int perf_messages;    /* -1 after their end */
    struct text messages; /* those that have not been shown */
    int finished;         /* an eventfd: the stream is no longer read */
    pthread_t watcher;
};

static const struct perf_command *given(const struct recorder *recorder)
{
    return recorder->options->request.given;
}

static int take_over_signals(sigset_t *blocked_before)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN)
        sigaddset(&set, SIGHUP);
    (void)signal(SIGCHLD, SIG_DFL);
    int signals = signalfd(-1, &set, SFD_CLOEXEC);
    /* The reader of our messages may go away, which must not cost the recording. */
    sigaddset(&set, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &set, blocked_before);
    return signals;
}

static void start_command(struct recorder *recorder)
{
    struct word_list words = {0};
    ARRAY_FOREACH(word, &given(recorder)->program)
        array_push(&words, *word);
    array_push(&words, NULL);
    int output = recorder->options->needs_standard_output ? STDERR_FILENO : STDOUT_FILENO;
    recorder->command = child_start(&(struct child_setup){
        .words = words.items,
        .streams = {STDIN_FILENO, output, STDERR_FILENO},
        .gate = recorder->sockets[GATE],
        .blocked = recorder->blocked_before,
    });
    array_free(&words);
}

/* The keeper ignores its arguments. They put the user's line in the recording, for the advice. */
static void add_keeper(struct word_list *words, const char *const *arguments)
{
    static const char *const keeper[] = {"--",          "/bin/sh", "-c", "echo >&0; read _; exit 0",
                                         "perf-unwind", "record"};
    for (size_t i = 0; i < COUNT_OF(keeper); i++)
        array_push(words, keeper[i]);
    for (size_t size = 0; *arguments && size <= MOST_ARGUMENT_BYTES; arguments++) {
        size += strlen(*arguments) + ARGUMENT_PADDING;
        array_push(words, size <= MOST_ARGUMENT_BYTES ? *arguments : "...");
    }
}

static void start_perf(struct recorder *recorder, int stream, int messages)
{
    struct perf_command command =
        request_command(&recorder->options->request, recorder->concessions);
    if (perf_command_samples_its_program(given(recorder)))
        perf_command_set(&command, "pid", "%d", recorder->command.pid);
    if (!recorder->concessions.omits_control && !perf_command_find(&command, "control"))
        perf_command_set(&command, "control", "fd:%d", recorder->control[READING]);
    struct word_list words = {0};
    array_push(&words, "perf");
    array_push(&words, "record");
    ARRAY_FOREACH(option, &command.options) {
        array_push(&words, option->spelling);
        if (option->value)
            array_push(&words, option->value);
    }
    add_keeper(&words, recorder->options->arguments);
    array_push(&words, NULL);
    recorder->perf = child_start(&(struct child_setup){
        .words = words.items,
        .streams = {recorder->sockets[KEEPER], stream, messages},
        .gate = -1,
        .leaves_session = true,
    });
    array_free(&words);
    perf_command_free(&command);
}

static void handle_signal(struct recorder *recorder)
{
    struct signalfd_siginfo info;
    if (read(recorder->signals, &info, sizeof info) != sizeof info)
        return;
    if (info.ssi_signo != SIGCHLD) {
        recorder->ended_by = recorder->ended_by ?: (int)info.ssi_signo;
        child_signal(&recorder->perf, SIGTERM);
    }
    child_poll(&recorder->command);
    child_poll(&recorder->perf);
    if (!recorder->command.pid && given(recorder)->program.count)
        shutdown(recorder->sockets[GATE], SHUT_WR);
}

/* Returns whether there may be more at once. */
static bool read_messages(struct recorder *recorder)
{
    char block[BUFSIZ];
    ssize_t size = read(recorder->perf_messages, block, sizeof block);
    if (size > 0)
        text_append(&recorder->messages, block, (size_t)size);
    else if (size == 0 && close(recorder->perf_messages) == 0)
        recorder->perf_messages = -1;
    return size > 0;
}

/* Shows the whole lines, except perf's closing ones, which describe a file that it never wrote. */
static void show_messages(struct text *messages, FILE *out)
{
    const char *line = text_string(messages);
    const char *end = line + messages->count;
    for (const char *last; (last = memchr(line, '\n', (size_t)(end - line))); line = last + 1)
        if (out && !starts_with(line, "[ perf record: "))
            (void)fwrite(line, 1, (size_t)(last + 1 - line), out);
    messages->count = (size_t)(end - line);
    memmove(messages->items, line, messages->count);
}

/* Waits for the next thing to happen, and returns whether `awaited` has data. It may be -1. */
static bool watch_once(struct recorder *recorder, int awaited)
{
    struct pollfd watched[] = {
        {.fd = recorder->signals, .events = POLLIN},
        {.fd = recorder->perf_messages, .events = POLLIN},
        {.fd = awaited, .events = POLLIN},
    };
    if (poll(watched, COUNT_OF(watched), PING_INTERVAL_MS) == 0)
        (void)!write(recorder->control[WRITING], "ping\n", strlen("ping\n"));
    if (watched[0].revents)
        handle_signal(recorder);
    while (recorder->perf_messages >= 0 && read_messages(recorder))
        continue;
    return watched[2].revents & POLLIN;
}

static void stop_messages(struct recorder *recorder)
{
    if (recorder->perf_messages >= 0)
        close(recorder->perf_messages);
    recorder->perf_messages = -1;
}

/* Returns perf's stream once that has data, or -1 if perf ended without writing any. */
static int try_perf(struct recorder *recorder)
{
    int stream[2];
    int messages[2];
    if (pipe2(stream, O_CLOEXEC) != 0 || pipe2(messages, O_CLOEXEC) != 0) {
        recorder->perf.exec_error = errno;
        return -1;
    }
    fcntl(messages[READING], F_SETFL, O_NONBLOCK);
    recorder->messages.count = 0;
    recorder->perf_messages = messages[READING];
    start_perf(recorder, stream[WRITING], messages[WRITING]);
    close(messages[WRITING]);
    bool has_data = false;
    while (recorder->perf.pid && !has_data)
        has_data = watch_once(recorder, stream[READING]);
    /* It may have written and ended since the last look. */
    has_data = poll(&(struct pollfd){.fd = stream[READING], .events = POLLIN}, 1, 0) > 0;
    close(stream[WRITING]);
    if (has_data)
        return stream[READING];
    close(stream[READING]);
    stop_messages(recorder);
    return -1;
}

static void *watch(void *context)
{
    struct recorder *recorder = context;
    show_messages(&recorder->messages, recorder->options->messages);
    for (int finished = recorder->finished; recorder->perf.pid;) {
        if (watch_once(recorder, finished)) {
            child_signal(&recorder->perf, SIGTERM);
            finished = -1;
        }
        show_messages(&recorder->messages, recorder->options->messages);
    }
    stop_messages(recorder);
    child_signal(&recorder->command, SIGTERM);
    return NULL;
}

/* It ends by SIGTERM when told to or after it has ended the keeper; by SIGPIPE if we stop reading.
 */
static bool perf_ended_well(int status)
{
    return WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGPIPE
                               : WEXITSTATUS(status) == 0;
}

static bool judge_perf(struct recorder *recorder, struct recorder_ending *ending)
{
    const struct child *perf = &recorder->perf;
    if (!perf->exec_error && perf_ended_well(perf->status))
        return true;
    ending->status = WIFEXITED(perf->status) && !perf->exec_error
                         ? perf->status
                         : W_EXITCODE(EXIT_NOT_RECORDED, 0);
    if (perf->exec_error)
        return fail(&ending->error,
                    "cannot run perf: %s; install it (linux-perf on Debian, linux-tools-generic on "
                    "Ubuntu, perf elsewhere), or add its folder to PATH",
                    strerror(perf->exec_error));
    if (WIFSIGNALED(perf->status))
        return fail(&ending->error, "perf record ended early: %s; record again",
                    strsignal(WTERMSIG(perf->status)));
    return fail(&ending->error, "perf record failed with status %d%s", WEXITSTATUS(perf->status),
                way_out_of(text_string(&recorder->messages)));
}

static bool judge_command(const struct recorder *recorder, struct recorder_ending *ending)
{
    const struct child *command = &recorder->command;
    ending->status = recorder->ended_by && !WIFSIGNALED(command->status)
                         ? W_EXITCODE(0, recorder->ended_by)
                         : command->status;
    return !command->exec_error ||
           fail(&ending->error, "%s: cannot run it: %s; check the name and PATH",
                given(recorder)->program.items[0], strerror(command->exec_error));
}

/* Frees the recorder, whose perf has ended. */
static struct recorder_ending conclude(struct recorder *recorder)
{
    child_wait(&recorder->command);
    struct recorder_ending ending = {0};
    ending.has_failed = !judge_perf(recorder, &ending) || !judge_command(recorder, &ending);
    close(recorder->sockets[GATE]);
    close(recorder->sockets[KEEPER]);
    close(recorder->control[READING]);
    close(recorder->control[WRITING]);
    close(recorder->signals);
    close(recorder->finished);
    array_free(&recorder->messages);
    free(recorder);
    return ending;
}

/*
 * A starved recorder loses samples, so this takes what priority and locked memory the user may
 * have.
 */
static void claim_memory_and_priority(void)
{
    (void)!nice(NICENESS);
    struct rlimit limit;
    if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct recorder *recorder_start(const struct recorder_options *options,
                                struct recorder_ending *ending)
{
    struct recorder *recorder = allocate(1, sizeof *recorder);
    recorder->options = options;
    recorder->signals = take_over_signals(&recorder->blocked_before);
    recorder->finished = eventfd(0, EFD_CLOEXEC);
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, recorder->sockets);
    if (given(recorder)->program.count)
        start_command(recorder);
    /* None of this is to reach the command. */
    claim_memory_and_priority();
    if (pipe2(recorder->control, O_NONBLOCK) != 0)
        out_of_memory();

    int stream = recorder->command.exec_error ? -1 : try_perf(recorder);
    while (stream < 0 && !recorder->ended_by &&
           concede(&recorder->concessions, text_string(&recorder->messages)))
        stream = try_perf(recorder);
    if (stream < 0) {
        (void)fputs(text_string(&recorder->messages), stderr);
        child_signal(&recorder->command, SIGKILL);
        child_wait(&recorder->command);
        recorder->command.status = 0;
        *ending = conclude(recorder);
        return NULL;
    }
    recorder->stream = stream;
    if (pthread_create(&recorder->watcher, NULL, watch, recorder) != 0)
        out_of_memory();
    return recorder;
}

int recorder_stream(const struct recorder *recorder)
{
    return recorder->stream;
}

void recorder_release_command(struct recorder *recorder)
{
    (void)!write(recorder->sockets[KEEPER], "", 1);
}

bool recorder_omits_kernel(const struct recorder *recorder)
{
    return recorder->concessions.omits_kernel;
}

struct recorder_ending recorder_finish(struct recorder *recorder)
{
    /* A perf that has closed its stream is about to exit, and a signal would hide its status. */
    struct pollfd stream = {.fd = recorder->stream};
    bool is_closed = poll(&stream, 1, 0) > 0;
    close(recorder->stream);
    if (!is_closed)
        eventfd_write(recorder->finished, 1);
    pthread_join(recorder->watcher, NULL);
    return conclude(recorder);
}
