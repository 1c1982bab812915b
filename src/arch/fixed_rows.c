#include "arch/fixed_rows.h"

void lose_callee_saved(const struct arch *arch, struct row *row)
{
    for (unsigned number = 0; number < arch->pc; number++) {
        if (arch->callee_saved & REGISTER_BIT(number))
            row->registers[number].kind = RULE_UNDEFINED;
    }
}

void frame_record_row(const struct arch *arch, struct row *row)
{
    int64_t word = arch->word_size;
    *row = (struct row){
        .cfa = {.kind = RULE_REGISTER, .base = arch->fp, .offset = 2 * word},
        .return_column = arch->return_column,
    };
    lose_callee_saved(arch, row);
    row->registers[arch->fp] = (struct rule){.kind = RULE_AT_CFA, .offset = -2 * word};
    row->registers[arch->return_column] = (struct rule){.kind = RULE_AT_CFA, .offset = -word};
    if (arch->frame_record_floats)
        row->registers[arch->sp].kind = RULE_UNDEFINED;
}

void saved_context_row(const struct arch *arch, int64_t offset, struct row *row)
{
    *row = (struct row){.return_column = arch->pc, .signal_frame = true};
    for (unsigned number = 0; number <= arch->pc; number++) {
        *(number == arch->sp ? &row->cfa : &row->registers[number]) = (struct rule){
            .kind = RULE_AT_REGISTER,
            .base = arch->sp,
            .offset = offset + (int64_t)number * arch->word_size,
        };
    }
}
