/* Works for a fifth of a second of CPU time, under a frame that perf's default dump cannot hold. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void work(void)
{
    while (clock() < CLOCKS_PER_SEC / 5)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
}

static void hold_secret(const char *secret)
{
    char frame[30000] = "";
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = secret[i % strlen(secret)];
    work();
}

int main(void)
{
    hold_secret(getenv("SECRET") ?: "none");
    return 0;
}
