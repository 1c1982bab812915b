/*
 * Waits in several ways, and prints its own stopwatches: "phase FUNCTION NS" for each call of a
 * phase, and "thread TID NS" for each thread's life. With a number, it only switches that often.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define PHASE __attribute__((noinline)) static void
#define TIMED(phase)                                                                               \
    do {                                                                                           \
        long start = now();                                                                        \
        phase();                                                                                   \
        printf("phase " #phase " %ld\n", now() - start);                                           \
    } while (0)

enum {
    THREADS = 8
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int there[2], back[2];
static long round_trips = 5000;
static _Thread_local volatile long sink;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void spin(long steps)
{
    for (long i = 0; i < steps; i++)
        sink += i;
}

static void relay(int to, int from)
{
    char byte = 0;
    for (long i = 0; i < round_trips; i++)
        if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
            abort();
}

PHASE long_sleeps(void)
{
    for (int i = 0; i < 2; i++)
        usleep(200000);
}

PHASE short_sleeps(void)
{
    for (int i = 0; i < 2000; i++)
        usleep(100);
}

PHASE pipes(void)
{
    relay(there[1], back[0]);
}

PHASE contended_mutex(void)
{
    for (int i = 0; i < 200; i++) {
        pthread_mutex_lock(&lock);
        spin(300000);
        pthread_mutex_unlock(&lock);
    }
}

PHASE crowded_cpu(void)
{
    spin(100000000);
}

PHASE disk_sync(void)
{
    static char block[65536];
    int file = open(".", O_TMPFILE | O_WRONLY, 0600);
    for (int i = 0; i < 300; i++)
        if (write(file, block, sizeof block) < 0 || fsync(file) != 0)
            abort();
    close(file);
}

/* `born` is when its creator asked for it. */
static void *answer(void *born)
{
    char byte = 0;
    for (long i = 0; i < round_trips; i++)
        if (read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1)
            abort();
    printf("thread %d %ld\n", gettid(), now() - *(long *)born);
    return NULL;
}

static void *compete(void *born)
{
    TIMED(contended_mutex);
    TIMED(crowded_cpu);
    printf("thread %d %ld\n", gettid(), now() - *(long *)born);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[1 + THREADS];
    long born[1 + THREADS];
    if (pipe(there) != 0 || pipe(back) != 0)
        abort();
    if (argc > 1)
        round_trips = strtol(argv[1], NULL, 10) / 2;
    else
        getchar(); /* a recorder may attach first */
    born[0] = now();
    pthread_create(&threads[0], NULL, answer, &born[0]);
    if (argc == 1) {
        TIMED(long_sleeps);
        TIMED(short_sleeps);
        TIMED(disk_sync);
    }
    TIMED(pipes);
    for (int i = 1; argc == 1 && i <= THREADS; i++) {
        born[i] = now();
        pthread_create(&threads[i], NULL, compete, &born[i]);
    }
    for (int i = 0; i <= (argc == 1 ? THREADS : 0); i++)
        pthread_join(threads[i], NULL);
}
