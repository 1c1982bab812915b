/*
 * A program that this process starts. It is sent SIGTERM if the starting thread ends first, so
 * that not even a crash leaves it running. Start children while the process has one thread.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct child_setup {
    const char *const *words; /* ends with NULL; the first is looked up in PATH */
    int streams[3];           /* what become its descriptors 0, 1 and 2 */
    int gate;                 /* it waits for two bytes from this socket; -1 to run at once */
    bool leaves_session;      /* so that the terminal's signals do not reach it */
    sigset_t blocked;
};

/* All zeroes is a child that was never started. */
struct child {
    pid_t pid;      /* 0 once it has ended */
    int status;     /* then as from waitpid() */
    int exec_error; /* and the errno with which its program failed to start, or 0 */
    int report;     /* where it writes that errno */
};

/* A failure shows as a child that has ended with an `exec_error`. */
struct child child_start(const struct child_setup *setup);

/* Takes note if it has ended. */
void child_poll(struct child *child);
void child_wait(struct child *child);

/* Does nothing once it has ended. */
void child_signal(const struct child *child, int number);
