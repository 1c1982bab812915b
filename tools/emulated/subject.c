/* Runs those of the ground-truth cases that suit any CPU. Freestanding, it needs no library. */
#include "../truth/subjects/cases.h"

#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    HAS_RESTORER = 0x04000000
};

/* The kernel's struct sigaction. */
struct action {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    uint32_t mask[2];
};

long system_call(long first, long second, long third, long fourth, long number);
void return_from_signal(void);

static volatile long signals_handled;

static void handle(int number)
{
    signals_handled += opaque(number) == SIGUSR1;
}

/* With a restorer of its own, since the emulator's lies in no file. */
SEPARATE static bool run_handler(void)
{
    struct action action = {handle, SA_SIGINFO | HAS_RESTORER, return_from_signal, {0}};
    system_call(SIGUSR1, (long)&action, 0, sizeof action.mask, SYS_rt_sigaction);
    system_call(system_call(0, 0, 0, 0, SYS_getpid), SIGUSR1, 0, 0, SYS_kill);
    return signals_handled == 1;
}

#ifdef WITH_GENERATED_CODE
typedef long caller(long value, long (*callee)(long));
caller call_template;

/* The recording holds none of this code's bytes, so only its frame pointer leads out of it. */
SEPARATE static bool run_generated_code(void)
{
    enum {
        TEMPLATE_WORDS = 5
    };
    long page = system_call(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                            MAP_PRIVATE | MAP_ANONYMOUS, SYS_mmap);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): mmap's result
    volatile uint32_t *code = (uint32_t *)page;
    for (int i = 0; i < TEMPLATE_WORDS; i++)
        code[i] = ((const uint32_t *)call_template)[i];
    return ((caller *)code)(3, opaque) == 3;
}
#endif

int main(void)
{
    bool passed = run_frames() && run_control_flow() && run_handler();
#ifdef WITH_GENERATED_CODE
    passed = passed && run_generated_code();
#endif
#if __STDC_HOSTED__
    passed = passed && run_libraries();
#endif
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

#if !__STDC_HOSTED__
void exit(int status)
{
    for (;;)
        system_call(status, 0, 0, 0, SYS_exit);
}

void abort(void)
{
    exit(EXIT_FAILURE);
}

/* One digit is all that the cases ask for. */
long strtol(const char *text, char **end, int base)
{
    (void)end;
    return (*text - '0') % base;
}
#endif
