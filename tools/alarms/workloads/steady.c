/*
 * Ten functions that only compute, so that their shares hardly move from run to run.
 * Usage: steady PERCENT, the share of the time that parse_header() is to take.
 */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static volatile uint64_t state = 1;

/* Each constant differs, so that no linker folds the functions into one. */
#define SPINNER(name, constant)                                                                    \
    static __attribute__((noinline)) void name(double steps)                                       \
    {                                                                                              \
        uint64_t value = state;                                                                    \
        for (long left = (long)steps; left > 0; left--)                                            \
            value = (value ^ (value >> 29)) * 0x9e3779b97f4a7c15U + (constant);                    \
        state = value;                                                                             \
    }

SPINNER(parse_header, 1)
SPINNER(parse_body, 2)
SPINNER(read_input, 3)
SPINNER(look_up, 4)
SPINNER(evaluate, 5)
SPINNER(lay_out, 6)
SPINNER(paint, 7)
SPINNER(compress, 8)
SPINNER(checksum, 9)
SPINNER(write_output, 10)

static __attribute__((noinline)) void parse(double header_steps, double other_steps)
{
    read_input(other_steps * 0.08);
    parse_header(header_steps);
    parse_body(other_steps * 0.14);
    state++;
}

static __attribute__((noinline)) void respond(double steps)
{
    look_up(steps * 0.05);
    evaluate(steps * 0.30);
    lay_out(steps * 0.12);
    paint(steps * 0.18);
    compress(steps * 0.08);
    checksum(steps * 0.02);
    write_output(steps * 0.03);
    state++;
}

int main(int argc, char **argv)
{
    double share = (argc > 1 ? strtod(argv[1], NULL) : 10) / 100;
    while (clock() < CLOCKS_PER_SEC / 2) {
        for (int request = 0; request < 50; request++) {
            /* Requests vary in size, so that the loop does not beat with the sampling clock. */
            double steps = 20000 + (double)(state % 80000);
            parse(steps * share, steps * (1 - share));
            respond(steps * (1 - share));
        }
    }
    return 0;
}
