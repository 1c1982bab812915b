#include "arch/arm/arm.h"
#include "arch/code.h"

#include <elf.h>

static size_t calls_before(struct region code, uint64_t return_address, struct instruction *calls,
                           size_t capacity)
{
    size_t count = 0;
    for (unsigned length = 4; length && count < capacity; length -= 2) {
        struct instruction *call = &calls[count];
        if (arm_decode_at(code, return_address - length, call) && call->length == length &&
            is_call(call))
            count++;
    }
    return count;
}

const struct arch arch_arm = {
    .name = "arm",
    .elf_machine = EM_ARM,
    .word_size = ARM_WORD_SIZE,
    .code_alignment = 2,
    .sp = ARM_SP,
    .fp = ARM_FP,
    .pc = ARM_PC,
    .link_register = ARM_LR,
    .return_column = ARM_LR,
    .system_call_result = 0, /* r0 */
    .mode_bit = THUMB_BIT,
    .cfi_describes_only_bodies = true,
    .callee_saved = ARM_CALLEE_SAVED,
    .register_names = {"r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11",
                       "r12", "sp", "lr", "pc"},
    .perf_register = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    .decode = arm_decode,
    .calls_before = calls_before,
    .signal_row = arm_signal_row,
    .read_stub = arm_read_stub,
    .is_planted_return = arm_is_planted_return,
    .switch_target = arm_switch_target,
    .table_row = arm_table_row,
    .table_function_start = arm_table_function_start,
    .add_mode = arm_add_mode,
};
