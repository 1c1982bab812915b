/* The library that loading.c opens. */
#include "cases.h"

static volatile long state;

/* Exported, so that the constructor calls it through this library's own PLT. */
long plugin_add(long amount);
long plugin_apply(long (*callback)(long));

SEPARATE long plugin_add(long amount)
{
    state += amount;
    return state;
}

__attribute__((constructor)) static void on_load(void)
{
    for (long amount = 0; amount < 10; amount++)
        plugin_add(amount);
}

__attribute__((destructor)) static void on_unload(void)
{
    state = plugin_add(-state) + 1;
}

long plugin_apply(long (*callback)(long))
{
    return callback(state) + callback(0);
}
