/* x86-64 and i386. The two share their code; the descriptor says which is meant. */
#pragma once

#include "arch/arch.h"

extern const struct arch arch_x86_64, arch_i386;

/* DWARF numbers. */
enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};
enum {
    EAX,
    ECX,
    EDX,
    EBX,
    ESP,
    EBP,
    ESI,
    EDI,
    EIP
};

/* The DWARF number of a general register, from its number in an instruction. */
static inline uint8_t x86_register_number(const struct arch *arch, unsigned encoding)
{
    static const uint8_t numbers_64[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
    return arch->word_size == 8 && encoding < R8 ? numbers_64[encoding] : (uint8_t)encoding;
}

/* FLOW_JUMP_INDIRECT or FLOW_RETURN if a retpoline starts at `address`, else FLOW_NEXT. */
enum flow x86_retpoline_flow(struct region code, uint64_t address);
/* Whether this is the loop after a retpoline's call, which nothing returns to. */
bool x86_is_speculation_trap(struct region code, uint64_t address);

/* These are described in struct arch. */
bool x86_decode(const struct arch *arch, struct bytes bytes, uint64_t address,
                struct instruction *instruction);
bool x86_decode_flow(const struct arch *arch, struct bytes bytes, uint64_t address,
                     struct instruction *instruction);
bool x86_decode_cached(const struct code_view *code, const struct encoding_form *form,
                       struct bytes bytes, uint64_t address, struct instruction *instruction);
size_t x86_calls_before(struct region code, uint64_t return_address, struct instruction *calls,
                        size_t capacity);
bool x86_signal_row(const struct code_view *code, uint64_t address, struct row *row);
bool x86_is_planted_return(const struct arch *arch, struct region code, uint64_t address);
bool x86_retpoline_at(const struct arch *arch, struct region code, uint64_t address,
                      struct retpoline *retpoline);
bool x86_first_case(const struct code_view *code, uint64_t address, uint64_t *target);
bool x86_holds_jump_to(struct region code, uint64_t target);
uint64_t x86_next_call_end(struct region code, uint64_t offset);
bool x86_64_resumes_interpreter(const struct code_view *code, uint64_t address);
bool x86_64_caller_at_jump(const struct code_view *code, uint64_t address,
                           const struct emulator *emulator, struct caller_values *caller);
bool x86_64_trace_row(const struct code_view *code, uint64_t address, struct row *row);
void i386_mend_cfi(struct region code, uint64_t address, struct row *row);
void x86_64_mend_cfi(struct region code, uint64_t address, struct row *row);
bool x86_read_stub(const struct arch *arch, struct region plt, uint64_t got, uint64_t address,
                   struct stub *stub);
