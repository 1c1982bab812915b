/* The 64-bit Arm architecture. */
#pragma once

#include "arch/arch.h"

/* x0 to x30 have their own numbers. */
enum {
    AARCH64_FIRST_PRESERVED = 19,
    AARCH64_FP = 29,
    AARCH64_LR = 30,
    AARCH64_SP = 31,
    AARCH64_PC = 32,
    AARCH64_VG = 46, /* SVE's vector length, which the CFI of frames with vectors reads */
};

enum {
    A64_LENGTH = 4, /* of every instruction */
};

extern const struct arch arch_aarch64;

/* The descriptor's functions; see struct arch. */
bool a64_decode(struct bytes bytes, uint64_t address, struct instruction *instruction);
bool aarch64_signal_row(const struct code_view *code, uint64_t address, struct row *row);
bool aarch64_read_stub(struct region plt, uint64_t got, uint64_t address, struct stub *stub);
bool aarch64_is_planted_return(const struct arch *arch, struct region code, uint64_t address);
void aarch64_mend_cfi(struct region code, uint64_t address, struct row *row);
