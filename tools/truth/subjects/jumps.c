/* Leaving functions without returning: noreturn calls, longjmp and fibers. */
#include "cases.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

static sigjmp_buf recovery;

static _Noreturn void give_up(long code);

/* Its return address is the first byte of padding, or of the very function that it calls. */
SEPARATE static _Noreturn void ends_in_a_call(long code)
{
    long kept = opaque(code);
    give_up(kept + opaque(code));
}

SEPARATE static _Noreturn void give_up(long code)
{
    siglongjmp(recovery, (int)opaque(code));
}

SEPARATE static long descend(long depth)
{
    if (depth < 0)
        return 0;
    if (depth == 0)
        ends_in_a_call(1);
    return opaque(descend(depth - 1)) + depth;
}

SEPARATE static bool jump_out_of_calls(void)
{
    if (sigsetjmp(recovery, 0) == 2)
        return opaque(1) == 1;
    descend(opaque(3));
    return false;
}

static void leave_handler(int number)
{
    give_up(number);
}

SEPARATE static bool jump_out_of_handler(void)
{
    if (sigsetjmp(recovery, 1) == SIGUSR1)
        return opaque(1) == 1;
    signal(SIGUSR1, leave_handler);
    raise(SIGUSR1);
    return false;
}

#ifdef __GLIBC__
#include <ucontext.h>

static ucontext_t scheduler, fiber;
static volatile int fiber_steps;

SEPARATE static void yield(void)
{
    swapcontext(&fiber, &scheduler);
    fiber_steps++;
}

static void fiber_body(void)
{
    fiber_steps += run_control_flow();
    yield();
    fiber_steps += run_frames();
}

SEPARATE static bool switch_fibers(void)
{
    if (getcontext(&fiber) != 0)
        return false;
    fiber.uc_stack = (stack_t){.ss_sp = map_stack(), .ss_size = MAPPED_STACK_SIZE};
    fiber.uc_link = &scheduler;
    makecontext(&fiber, fiber_body, 0);
    return swapcontext(&scheduler, &fiber) == 0 && fiber_steps == 1 &&
           swapcontext(&scheduler, &fiber) == 0 && fiber_steps == 3;
}
#endif

bool run_jumps(void)
{
#ifdef __GLIBC__
    if (!switch_fibers())
        return false;
#endif
    return jump_out_of_calls() && jump_out_of_handler();
}
