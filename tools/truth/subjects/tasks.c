/* New threads and processes, from their first instruction. */
#define _GNU_SOURCE
#include "cases.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GUARD_SIZE = 4096,
    SPARE_BYTES = 64,
    CHILD_STATUS = 7
};

char *map_stack(void)
{
    char *area = mmap(NULL, MAPPED_STACK_SIZE + 2 * GUARD_SIZE, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED ||
        mprotect(area + GUARD_SIZE, MAPPED_STACK_SIZE, PROT_READ | PROT_WRITE) != 0)
        return NULL;
    return area + GUARD_SIZE;
}

SEPARATE static bool child_succeeds(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) == CHILD_STATUS;
}

static void *thread_body(void *token)
{
    return run_control_flow() ? token : NULL;
}

SEPARATE static bool use_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    int token = 0;
    void *result = NULL;
    return pthread_attr_init(&attributes) == 0 &&
           pthread_attr_setstack(&attributes, map_stack(), MAPPED_STACK_SIZE) == 0 &&
           pthread_create(&thread, &attributes, thread_body, &token) == 0 &&
           pthread_join(thread, &result) == 0 && result == &token;
}

static int clone_body(__attribute__((unused)) void *argument)
{
    return run_frames() ? CHILD_STATUS : 0;
}

SEPARATE static bool use_clone(void)
{
    char *top = map_stack() + MAPPED_STACK_SIZE - SPARE_BYTES;
    return child_succeeds(clone(clone_body, top, SIGCHLD, NULL));
}

SEPARATE static bool use_vfork(void)
{
    pid_t child = vfork();
    if (child == 0)
        _exit(CHILD_STATUS);
    return child_succeeds(child);
}

SEPARATE static bool use_fork(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit((int)opaque(CHILD_STATUS));
    return child_succeeds(child);
}

bool run_tasks(void)
{
    return use_thread() && use_clone() && use_vfork() && use_fork();
}
