/* Four threads that contend for a lock and a cache line: shares depend on the scheduler. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    THREADS = 4,
    SLOTS = 1 << 18,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t table[SLOTS];
static atomic_ulong counter;

static __attribute__((noinline)) uint64_t produce(uint64_t value)
{
    for (int i = 0; i < 200; i++)
        value = (value ^ (value >> 29)) * 0x9e3779b97f4a7c15U + 1;
    return value;
}

static __attribute__((noinline)) void store(uint64_t value)
{
    pthread_mutex_lock(&lock);
    for (int i = 0; i < 4; i++)
        table[(value >> (8 * i)) % SLOTS] += value;
    pthread_mutex_unlock(&lock);
}

static __attribute__((noinline)) void count(void)
{
    for (int i = 0; i < 8; i++)
        counter++;
}

static void *work(void *argument)
{
    uint64_t value = (uintptr_t)argument;
    for (int i = 0; i < 250000; i++) {
        value = produce(value);
        store(value);
        count();
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &threads[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
