/* Fixed work in a dozen functions that only compute, so that their shares hardly vary. */
#include "changes.h"

#include <stdint.h>

enum {
    REQUESTS = CHANGE == UNIFORM ? 4800 : 4000,
};

static volatile uint64_t state = 1;

/* Each constant differs, so that no linker folds the functions into one. */
INLINED void spin(double steps, uint64_t constant)
{
    uint64_t value = state;
    for (long left = (long)steps; left > 0; left--)
        value = (value ^ (value >> 29)) * 0x9e3779b97f4a7c15U + constant;
    state = value;
}

#define SPINNER(linkage, name, constant)                                                           \
    linkage void name(double steps)                                                                \
    {                                                                                              \
        spin(steps, constant);                                                                     \
    }

SPINNER(CALLED, parse_header, 1)
SPINNER(CALLED, validate, 2)
SPINNER(USUALLY_INLINED, read_input, 3)
SPINNER(CALLED, hash_key, 4)
SPINNER(CALLED, evaluate, 5)
SPINNER(USUALLY_CALLED, lay_out, 6)
SPINNER(CALLED, paint, 7)
SPINNER(CALLED, compress, 8)
SPINNER(CALLED, probe, 9)

CALLED void parse_body(double steps)
{
    if (CHANGE == NEW_CALLEE)
        validate(steps * 0.04);
    spin(steps * 0.13, 10);
}

CALLED void parse(double steps)
{
    read_input(steps * 0.07);
    parse_header(steps * (CHANGE == SLOWER_LEAF ? 0.14 : 0.10));
    parse_body(steps);
    state++;
}

CALLED void look_up(double steps)
{
    hash_key(steps * 0.04);
    probe(steps * 0.04);
    state++;
}

CALLED void respond(int request, double steps)
{
    look_up(steps);
    if (CHANGE == EXTRA_CALLS && request % 2)
        look_up(steps);
    evaluate(steps * 0.27);
    lay_out(steps * 0.11);
    paint(steps * (CHANGE == FASTER ? 0.06 : 0.16));
    compress(steps * 0.08);
    fill_buffer(2);
    write_log(CHANGE == SYSTEM_CALLS ? 15 : 1);
    state++;
}

int main(void)
{
    for (int request = 0; request < REQUESTS; request++) {
        /* Requests vary in size, so that the loop does not beat with the sampling clock. */
        double steps = 20000 + (double)(state % 80000);
        parse(steps);
        respond(request, steps);
    }
    return 0;
}
