/* The chains in C, for runtimes that call it and for fibers. */
#define KEPT __attribute__((noinline)) static

void top_fn(void (*between)(void), long rounds);

static volatile long sink;

KEPT void leaf_a(void)
{
    for (int i = 0; i < 100; i++)
        sink += i;
}

KEPT void leaf_b(void (*between)(void))
{
    for (int i = 0; i < 100; i++)
        sink ^= i;
    if (between)
        between();
    sink++;
}

#define CALLER(name, call)                                                                         \
    KEPT void name(__attribute__((unused)) void (*between)(void))                                  \
    {                                                                                              \
        call;                                                                                      \
        sink++;                                                                                    \
    }

CALLER(middle_a, leaf_a())
CALLER(middle_b, leaf_b(between))
CALLER(outer_a, middle_a(between))
CALLER(outer_b, middle_b(between))

void top_fn(void (*between)(void), long rounds)
{
    for (long i = 0; i < rounds; i++) {
        outer_a(between);
        outer_b(between);
    }
    sink++;
}
