/* Code that is returned to without having called, and the first frames of threads. */
#include "arch/aarch64/decode.h"
#include "arch/code.h"
#include "arch/fixed_rows.h"

enum {
    SYSTEM_CALL_EXIT = 93,
    SYSTEM_CALL_SIGRETURN = 139,
    /* From sp to x0 in struct rt_sigframe: siginfo, ucontext's head, and the fault address. */
    SAVED_REGISTERS = 128 + 176 + 8,
};

/* mov x8, #number; svc #0 */
static bool is_system_call(struct region code, uint64_t address, uint32_t number)
{
    return (a64_word_at(code, address) & 0x7fffffff) == (0x52800008 | number << 5) &&
           a64_word_at(code, address + 4) == 0xd4000001;
}

bool aarch64_signal_row(const struct code_view *code, uint64_t address, struct row *row)
{
    struct region segment = segment_reaching(code, address);
    if (!is_system_call(segment, address, SYSTEM_CALL_SIGRETURN) &&
        !is_system_call(segment, address - 4, SYSTEM_CALL_SIGRETURN) &&
        (!is_system_call(segment, address - 8, SYSTEM_CALL_SIGRETURN) ||
         starts_function(code, address)))
        return false;
    saved_context_row(code->arch, SAVED_REGISTERS, row);
    return true;
}

/* glibc's __startcontext: nop or bti; mov x0, x19; cbnz x0, setcontext; b exit */
static bool is_fiber_end(struct region code, uint64_t address)
{
    return a64_is_hint(a64_word_at(code, address)) &&
           a64_word_at(code, address + 4) == 0xaa1303e0 &&
           (a64_word_at(code, address + 8) & 0xff00001f) == 0xb5000000 &&
           a64_is_jump(a64_word_at(code, address + 12));
}

/* Into Go's goexit: mov x0, x0; bl goexit1 */
static bool is_goroutine_end(struct region code, uint64_t address)
{
    const uint32_t mov_x0_x0 = 0xaa0003e0;
    return a64_word_at(code, address - 4) == mov_x0_x0 && a64_is_call(a64_word_at(code, address));
}

/* clone's child exits with whatever the thread's function returns. */
static bool is_thread_end(const struct arch *arch, struct region code, uint64_t address)
{
    return is_system_call(code, address, SYSTEM_CALL_EXIT) && follows_call(arch, code, address);
}

bool aarch64_is_planted_return(const struct arch *arch, struct region code, uint64_t address)
{
    return is_thread_end(arch, code, address) || is_fiber_end(code, address) ||
           is_goroutine_end(code, address);
}
