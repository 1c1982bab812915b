/* The adversary of stitching. Twin callers with frames of equal size are chosen at random, above
 * a stack too deep for the dump. Everything under them is alike to the byte but for the return
 * address, so a donor sample looks right whichever twin it came from.
 *
 * Usage: twins ROUNDS LEVEL_SPINS BOTTOM_SPINS
 * With little work on the way down and much at the bottom, few samples see a twin return. */
#include "cases.h"

#include <stdint.h>
#include <stdlib.h>

enum {
    FRAME_BYTES = 480,
    MOST_LEVELS = 12
};

static uint32_t random_state = 1;
static uint32_t level_spins, bottom_spins;

static uint32_t random_below(uint32_t bound)
{
    random_state = random_state * 1664525 + 1013904223;
    return (random_state >> 16) % bound;
}

SEPARATE static void spin(uint32_t most)
{
    for (volatile uint32_t left = random_below(most + 1); left > 0; left--)
        continue;
}

/* Works at every level, so that there are samples to borrow from all the way up. */
SEPARATE static void descend(uint32_t levels)
{
    char frame[FRAME_BYTES];
    escape(frame);
    spin(level_spins);
    if (levels > 0)
        descend(levels - 1);
    else
        spin(bottom_spins);
    spin(level_spins);
    escape(frame);
}

#define TWIN(name, mark)                                                                           \
    SEPARATE static long name(uint32_t levels)                                                     \
    {                                                                                              \
        descend(levels);                                                                           \
        return mark;                                                                               \
    }

TWIN(castor, 1)
TWIN(pollux, 2)

int main(int argument_count, char **arguments)
{
    static long (*const twins[])(uint32_t) = {castor, pollux};
    if (argument_count != 4)
        return EXIT_FAILURE;
    level_spins = (uint32_t)strtoul(arguments[2], NULL, 10);
    bottom_spins = (uint32_t)strtoul(arguments[3], NULL, 10);
    for (long rounds = strtol(arguments[1], NULL, 10); rounds > 0; rounds--)
        twins[random_below(2)](MOST_LEVELS / 2 + random_below(MOST_LEVELS / 2 + 1));
    return EXIT_SUCCESS;
}
