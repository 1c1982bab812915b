/* Functions whose code is not one straight run from a prologue to a return. */
#include "cases.h"

#include <stdlib.h>

typedef long unary_operation(long);

__attribute__((cold)) SEPARATE static long rarely(long value)
{
    return opaque(value) + 1;
}

/* gcc moves the unlikely branch, frame and all, into `with_cold_part.cold`. */
SEPARATE static long with_cold_part(long value)
{
    long kept = opaque(value);
    if (__builtin_expect(kept > 2, 0)) {
        kept += rarely(kept);
        kept += rarely(kept);
    }
    return opaque(kept) + value;
}

SEPARATE static long is_odd(long value);

SEPARATE static long is_even(long value)
{
    return value == 0 ? 1 : is_odd(value - 1);
}

SEPARATE static long is_odd(long value)
{
    return value == 0 ? 0 : is_even(opaque(value) - 1);
}

SEPARATE static long twice(long value)
{
    return opaque(value) * 2;
}

SEPARATE static long tail_calls_pointer(unary_operation *operation, long value)
{
    long kept = opaque(value);
    return operation(kept + opaque(value));
}

SEPARATE static long tail_calls_library(const char *text)
{
    return strtol(text, NULL, 10);
}

SEPARATE static long jump_table(long selector, long value)
{
    switch (selector) {
    case 0:
        return twice(value);
    case 1:
        value += twice(value);
        __attribute__((fallthrough));
    case 2:
        return value + opaque(3);
    case 3:
        return with_cold_part(value) - value;
    case 4:
        return value ^ 5;
    case 5:
        return is_even(value) + value;
    case 6:
        return opaque(value) - opaque(1);
    default:
        abort();
    }
}

/* Has no direct path from most of its instructions to its return. */
SEPARATE static long threaded_interpreter(const unsigned char *program)
{
    static const void *const handlers[] = {&&stop, &&add, &&call, &&nest};
    long value = 0;
    goto *handlers[*program++];
add:
    value += 3;
    goto *handlers[*program++];
call:
    value = twice(value);
    goto *handlers[*program++];
nest:
    value += threaded_interpreter((const unsigned char[]){1, 2, 0});
    goto *handlers[*program++];
stop:
    return value;
}

SEPARATE static long with_several_exits(const long *items, long count, long wanted)
{
    for (long i = 0; i < count; i++) {
        if (items[i] < 0)
            abort();
        if (opaque(items[i]) == wanted)
            return i;
    }
    return twice(-1);
}

bool run_control_flow(void)
{
    static const unsigned char program[] = {1, 2, 3, 1, 2, 3, 0};
    static const long items[] = {4, 8, 15, 16, 23, 42};
    long total = 0;
    for (long selector = 0; selector < 7; selector++)
        total += jump_table(opaque(selector), 4);
    return total == 58 && with_cold_part(opaque(1)) == 2 && is_even(opaque(9)) == 0 &&
           tail_calls_pointer(twice, 2) == 8 && tail_calls_pointer(with_cold_part, 2) == 23 &&
           tail_calls_library("7") == 7 && threaded_interpreter(program) == 36 &&
           with_several_exits(items, 6, 23) == 4 && with_several_exits(items, 6, 1) == -2;
}
