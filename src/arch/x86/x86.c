#include "arch/x86/x86.h"

#include <elf.h>

static bool decode_64(struct bytes bytes, uint64_t address, struct instruction *instruction)
{
    return x86_decode(&arch_x86_64, bytes, address, instruction);
}

static bool decode_32(struct bytes bytes, uint64_t address, struct instruction *instruction)
{
    return x86_decode(&arch_i386, bytes, address, instruction);
}

static bool read_stub_64(struct region plt, uint64_t got, uint64_t address, struct stub *stub)
{
    return x86_read_stub(&arch_x86_64, plt, got, address, stub);
}

static bool read_stub_32(struct region plt, uint64_t got, uint64_t address, struct stub *stub)
{
    return x86_read_stub(&arch_i386, plt, got, address, stub);
}

#define X86_TRAITS                                                                                 \
    .link_register = NO_REGISTER, .code_alignment = 1, .has_precise_events = true,                 \
    .has_pc_thunks = true, .plt_pushes = true, .decode_flow = x86_decode_flow,                     \
    .decode_cached = x86_decode_cached, .calls_before = x86_calls_before,                          \
    .signal_row = x86_signal_row, .is_planted_return = x86_is_planted_return,                      \
    .retpoline_at = x86_retpoline_at, .first_case = x86_first_case,                                \
    .next_call_end = x86_next_call_end, .holds_jump_to = x86_holds_jump_to

const struct arch arch_x86_64 = {
    X86_TRAITS,
    .name = "x86-64",
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .sp = RSP,
    .fp = RBP,
    .pc = RIP,
    .pushed_by_call = 8,
    .return_column = RIP,
    .system_call_result = RAX,
    .callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(R12) | REGISTER_BIT(R13) |
                    REGISTER_BIT(R14) | REGISTER_BIT(R15),
    .register_names = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8", "r9", "r10",
                       "r11", "r12", "r13", "r14", "r15", "rip"},
    .perf_register = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .decode = decode_64,
    .read_stub = read_stub_64,
    .mend_cfi = x86_64_mend_cfi,
    .resumes_interpreter = x86_64_resumes_interpreter,
    .caller_at_jump = x86_64_caller_at_jump,
    .trace_row = x86_64_trace_row,
};

const struct arch arch_i386 = {
    X86_TRAITS,
    .name = "i386",
    .elf_machine = EM_386,
    .word_size = 4,
    .sp = ESP,
    .fp = EBP,
    .pc = EIP,
    .pushed_by_call = 4,
    .return_column = EIP,
    .system_call_result = EAX,
    .vdso_exit_number = 1,
    .callee_saved = REGISTER_BIT(EBX) | REGISTER_BIT(EBP) | REGISTER_BIT(ESI) | REGISTER_BIT(EDI),
    .register_names = {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "eip"},
    .perf_register = {0, 2, 3, 1, 7, 6, 4, 5, 8},
    .decode = decode_32,
    .read_stub = read_stub_32,
    .mend_cfi = i386_mend_cfi,
};
