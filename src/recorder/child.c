#include "recorder/child.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_STARTED = 255, /* as from perf */
};

/* Returns only if it fails. */
static void become(const struct child_setup *setup, pid_t parent)
{
    /* As under perf, which handles the first two, they work even where its caller ignored them. */
    static const int restored[] = {SIGINT, SIGTERM, SIGXFSZ};
    for (size_t i = 0; i < COUNT_OF(restored); i++)
        (void)signal(restored[i], SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* perf's name for a command that has yet to start. */
    prctl(PR_SET_NAME, "perf-exec");
    if (setup->leaves_session)
        setsid();
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(setup->streams[stream], stream);
    pthread_sigmask(SIG_SETMASK, &setup->blocked, NULL);
    char keys[2];
    if (getppid() == parent &&
        (setup->gate < 0 || recv(setup->gate, keys, sizeof keys, MSG_WAITALL) == sizeof keys))
        execvp(setup->words[0], (char *const *)setup->words);
}

struct child child_start(const struct child_setup *setup)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC | O_NONBLOCK) != 0)
        return (struct child){.exec_error = errno};
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        become(setup, parent);
        (void)!write(report[1], &errno, sizeof errno);
        _exit(EXIT_NOT_STARTED);
    }
    int problem = errno;
    close(report[1]);
    if (pid > 0)
        return (struct child){.pid = pid, .report = report[0]};
    close(report[0]);
    return (struct child){.exec_error = problem};
}

static void reap(struct child *child, int options)
{
    if (!child->pid || TEMP_FAILURE_RETRY(waitpid(child->pid, &child->status, options)) == 0)
        return;
    child->pid = 0;
    (void)!read(child->report, &child->exec_error, sizeof child->exec_error);
    close(child->report);
}

void child_poll(struct child *child)
{
    reap(child, WNOHANG);
}

void child_wait(struct child *child)
{
    reap(child, 0);
}

void child_signal(const struct child *child, int number)
{
    if (child->pid)
        kill(child->pid, number);
}
