#include "cli/progress.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    FIRST_DELAY_MS = 500,
    INTERVAL_MS = 100,
};

void progress_update(void *context, uint64_t done, uint64_t total)
{
    struct progress *progress = context;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
    uint64_t now = (uint64_t)clock.tv_sec * 1000 + (uint64_t)clock.tv_nsec / 1000000;
    if (!progress->next_update)
        progress->next_update = now + FIRST_DELAY_MS;
    if (now < progress->next_update)
        return;
    progress->next_update = now + INTERVAL_MS;
    progress->shown = true;
    if (total)
        fprintf(stderr, "\runwinding: %.0f%% of %" PRIu64 " MB\033[K", percent(done, total),
                total / 1000000);
    else
        fprintf(stderr, "\runwinding: %" PRIu64 " MB\033[K", done / 1000000);
}

void progress_clear(struct progress *progress)
{
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}
