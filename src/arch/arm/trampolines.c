/* Code that is returned to without having called, and the first frames of threads. */
#include "arch/arm/arm.h"
#include "arch/code.h"
#include "arch/fixed_rows.h"
#include "base/memory.h"

enum {
    SYSTEM_CALL_EXIT = 1,
    SYSTEM_CALL_SIGRETURN = 119,
    SYSTEM_CALL_RT_SIGRETURN = 173,
    /* From a ucontext to its r0. The frame of a SA_SIGINFO handler has the siginfo first. */
    SAVED_REGISTERS = 32,
    SIGINFO_SIZE = 128,
    THUMB_SVC = 0xdf00,
};

/* `mov r7, #number; svc #0`, in the instruction set that `mode` selects. */
struct system_call {
    uint8_t mode;
    uint8_t svc_offset, size;
    uint32_t move; /* with a number of 0 */
    uint8_t number_shift;
    uint32_t svc;
};

static const struct system_call system_calls[] = {
    {THUMB_BIT, 4, 6, 0x0700f04f, 16, THUMB_SVC},
    {THUMB_BIT, 2, 4, 0x00002700, 0, THUMB_SVC},
    {0, 4, 8, 0xe3a07000, 0, 0xef000000},
};

static bool is_system_call(struct region code, uint64_t address, const struct system_call *form,
                           uint32_t number)
{
    return code_at(code, address, form->svc_offset) ==
               (form->move | number << form->number_shift) &&
           code_at(code, address + form->svc_offset, form->size - form->svc_offset) == form->svc;
}

/* The mode is ignored: a pc just past a trampoline is in no code that could tell it. */
static bool is_in_system_call(const struct code_view *code, uint64_t address, uint32_t number)
{
    struct region segment = segment_reaching(code, address);
    for (size_t i = 0; i < COUNT_OF(system_calls); i++) {
        const struct system_call *form = &system_calls[i];
        if (is_system_call(segment, address, form, number) ||
            is_system_call(segment, address - form->svc_offset, form, number) ||
            (is_system_call(segment, address - form->size, form, number) &&
             !starts_function(code, address)))
            return true;
    }
    return false;
}

bool arm_signal_row(const struct code_view *code, uint64_t address, struct row *row)
{
    /* musl's restorer for SA_SIGINFO starts just past its plain one, so it is tried first. */
    if (is_in_system_call(code, without_thumb_bit(address), SYSTEM_CALL_RT_SIGRETURN))
        saved_context_row(code->arch, SIGINFO_SIZE + SAVED_REGISTERS, row);
    else if (is_in_system_call(code, without_thumb_bit(address), SYSTEM_CALL_SIGRETURN))
        saved_context_row(code->arch, SAVED_REGISTERS, row);
    else
        return false;
    return true;
}

/* clone's child exits with whatever the thread's function returns. */
static bool is_thread_end(const struct arch *arch, struct region code, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(system_calls); i++) {
        if (system_calls[i].mode == (address & THUMB_BIT) &&
            is_system_call(code, without_thumb_bit(address), &system_calls[i], SYSTEM_CALL_EXIT))
            return follows_call(arch, code, address);
    }
    return false;
}

/* glibc's __startcontext: movs r0, r4; bne setcontext; b exit */
static bool is_fiber_end(struct region code, uint64_t address)
{
    return code_at(code, address, 4) == 0xe1b00004 && code_at(code, address + 4, 4) >> 24 == 0x1a &&
           code_at(code, address + 8, 4) >> 24 == 0xea;
}

/* Into Go's goexit: mov r0, r0; bl goexit1; mov r0, r0 */
static bool is_goroutine_end(struct region code, uint64_t address)
{
    return code_at(code, address - 4, 4) == A32_MOV_R0_R0 &&
           code_at(code, address, 4) >> 24 == 0xeb &&
           code_at(code, address + 4, 4) == A32_MOV_R0_R0;
}

bool arm_is_planted_return(const struct arch *arch, struct region code, uint64_t address)
{
    return is_thread_end(arch, code, address) || is_fiber_end(code, address) ||
           is_goroutine_end(code, address);
}
