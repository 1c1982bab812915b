#include "arch/aarch64/decode.h"
#include "arch/code.h"

#include <elf.h>

static size_t calls_before(struct region code, uint64_t return_address, struct instruction *calls,
                           size_t capacity)
{
    uint64_t address = return_address - A64_LENGTH;
    return capacity && a64_decode(region_from(code, address), address, calls) && is_call(calls);
}

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .word_size = 8,
    .code_alignment = A64_LENGTH,
    .sp = AARCH64_SP,
    .fp = AARCH64_FP,
    .pc = AARCH64_PC,
    .link_register = AARCH64_LR,
    .return_column = AARCH64_LR,
    .system_call_result = 0, /* x0 */
    .signs_pointers = true,
    .frame_record_floats = true,
    .cfi_describes_only_bodies = true,
    .callee_saved = (REGISTER_BIT(AARCH64_LR) - REGISTER_BIT(AARCH64_FIRST_PRESERVED)) |
                    REGISTER_BIT(AARCH64_VG),
    .register_names = {"x0",  "x1",
                       "x2",  "x3",
                       "x4",  "x5",
                       "x6",  "x7",
                       "x8",  "x9",
                       "x10", "x11",
                       "x12", "x13",
                       "x14", "x15",
                       "x16", "x17",
                       "x18", "x19",
                       "x20", "x21",
                       "x22", "x23",
                       "x24", "x25",
                       "x26", "x27",
                       "x28", "x29",
                       "x30", "sp",
                       "pc",  [AARCH64_VG] = "vg"},
    .perf_register =
        {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
         17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, [AARCH64_VG] = 46},
    .decode = a64_decode,
    .calls_before = calls_before,
    .signal_row = aarch64_signal_row,
    .read_stub = aarch64_read_stub,
    .mend_cfi = aarch64_mend_cfi,
    .is_planted_return = aarch64_is_planted_return,
};
