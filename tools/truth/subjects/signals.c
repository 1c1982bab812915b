/* Signal frames: nested, at a function's first byte, at any instruction, on an alternate stack. */
#include "cases.h"

#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>

enum {
    PAGE_SIZE = 4096
};

/* In assembly, so that the load is the first instruction whatever the compiler does. */
__attribute__((regparm(1))) long load_at_first_byte(const long *address);

static _Alignas(PAGE_SIZE) long guarded_page[PAGE_SIZE / sizeof(long)];
static volatile sig_atomic_t handled;

static void count_signal(int number)
{
    handled += opaque(number) > 0;
}

static void raise_nested(__attribute__((unused)) int number)
{
    raise(SIGUSR2);
    handled++;
}

static void unguard_page(__attribute__((unused)) int number, siginfo_t *information,
                         __attribute__((unused)) void *context)
{
    mprotect(information->si_addr, PAGE_SIZE, PROT_READ);
    handled++;
}

/* On i386, handlers with and without SA_SIGINFO get different frames and trampolines. */
SEPARATE static bool install(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    return sigaction(number, &action, NULL) == 0;
}

SEPARATE static bool nest_signals(void)
{
    handled = 0;
    return install(SIGUSR1, raise_nested, 0) && install(SIGUSR2, count_signal, 0) &&
           raise(SIGUSR1) == 0 && handled == 2;
}

SEPARATE static bool fault_at_first_byte(void)
{
    struct sigaction action = {.sa_sigaction = unguard_page,
                               .sa_flags = (int)(SA_SIGINFO | SA_RESETHAND)};
    handled = 0;
    return sigaction(SIGSEGV, &action, NULL) == 0 &&
           mprotect(guarded_page, PAGE_SIZE, PROT_NONE) == 0 &&
           load_at_first_byte(guarded_page) == 0 && handled == 1;
}

SEPARATE static bool use_alternate_stack(void)
{
    stack_t stack = {.ss_sp = map_stack(), .ss_size = MAPPED_STACK_SIZE};
    handled = 0;
    return stack.ss_sp != NULL && sigaltstack(&stack, NULL) == 0 &&
           install(SIGUSR2, count_signal, SA_ONSTACK) && raise(SIGUSR2) == 0 && handled == 1;
}

bool run_signals(void)
{
    return nest_signals() && fault_at_first_byte() && use_alternate_stack();
}

bool run_interrupted(bool (*work)(void))
{
    return install(SIGURG, count_signal, SA_RESTART) && work() && install(SIGURG, SIG_DFL, 0);
}
