/* Drives routines.S, so that frames with and without CFI alternate. */
#include "cases.h"

/* One argument in a register and the result in the accumulator, on x86-64 and i386 alike. */
#define ROUTINE __attribute__((regparm(1)))
typedef ROUTINE long callback_function(void);

ROUTINE long call_without_cfi(callback_function *callback);
ROUTINE long call_with_frame_pointer_only(callback_function *callback);
ROUTINE long call_with_cfa_in_register(callback_function *callback);
ROUTINE long call_with_cfa_on_stack(callback_function *callback);
ROUTINE long call_from_shared_tail(callback_function *callback);
long save_in_red_zone(void);
long push_behind_cfi(void);

ROUTINE static long innermost(void)
{
    return opaque(1);
}

ROUTINE static long fourth(void)
{
    return call_from_shared_tail(innermost) + 1;
}

ROUTINE static long third(void)
{
    return call_with_cfa_on_stack(fourth) + 1;
}

ROUTINE static long second(void)
{
    return call_with_cfa_in_register(third) + 1;
}

ROUTINE static long first(void)
{
    return call_with_frame_pointer_only(second) + 1;
}

bool run_assembly(void)
{
    return call_without_cfi(first) == 5 && save_in_red_zone() == 1 && push_behind_cfi() == 1;
}
