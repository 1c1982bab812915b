/* Fixed work in phases, bound by caches, page faults and the allocator: a noisy program. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLOTS = 1 << 21,
    KEYS = 1 << 16,
};

static volatile uint64_t state = 1;

static uint64_t scramble(uint64_t value)
{
    return (value ^ (value >> 29)) * 0x9e3779b97f4a7c15U + 1;
}

static __attribute__((noinline)) void link_slots(uint32_t *next)
{
    for (uint32_t i = 0; i < SLOTS; i++)
        next[i] = (i * 1664525U + 1013904223U) % SLOTS;
}

static __attribute__((noinline)) void chase(const uint32_t *next)
{
    uint32_t slot = state % SLOTS;
    for (int i = 0; i < 200000; i++)
        slot = next[slot];
    state += slot;
}

static __attribute__((noinline)) void compute(void)
{
    uint64_t value = state;
    for (int i = 0; i < 15000000; i++)
        value = scramble(value);
    state = value;
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

static __attribute__((noinline)) void sort_keys(void)
{
    static uint64_t keys[KEYS];
    for (int i = 0; i < KEYS; i++)
        keys[i] = state = scramble(state);
    qsort(keys, KEYS, sizeof *keys, compare_keys);
}

static __attribute__((noinline)) void churn(void)
{
    static char *blocks[KEYS];
    for (int i = 0; i < KEYS; i++) {
        state = scramble(state);
        char **block = &blocks[(state >> 32) % KEYS];
        free(*block);
        *block = calloc(1, 16 + (state >> 20) % 512);
    }
}

int main(void)
{
    static uint32_t next[SLOTS];
    link_slots(next);
    for (int round = 0; round < 8; round++) {
        chase(next);
        compute();
        sort_keys();
        churn();
    }
    return 0;
}
