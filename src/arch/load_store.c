#include "arch/load_store.h"

void note_clobber(struct instruction *instruction, uint8_t subject)
{
    if (subject != NO_REGISTER)
        instruction->clobbered |= REGISTER_BIT(subject);
}

void note_effect(struct instruction *instruction, struct effect effect)
{
    if (effect.subject != NO_REGISTER || effect.kind == EFFECT_STORE)
        instruction->effects[instruction->effect_count++] = effect;
}

void note_move(struct instruction *instruction, uint8_t subject, uint8_t base, int64_t offset)
{
    note_effect(instruction, (struct effect){EFFECT_MOVE, subject, base, .offset = offset});
}

void note_constant(struct instruction *instruction, uint8_t subject, int64_t value)
{
    note_effect(instruction, (struct effect){EFFECT_CONSTANT, subject, .offset = value});
}

void note_insertion(struct instruction *instruction, uint8_t subject, int64_t kept, int64_t value)
{
    note_effect(instruction, (struct effect){EFFECT_ALIGN, subject, subject, .offset = kept});
    note_move(instruction, subject, subject, value);
}

static struct effect item_effect(const struct transfer *transfer, size_t index, int64_t offset)
{
    return (struct effect){
        .kind = transfer->is_load ? EFFECT_LOAD : EFFECT_STORE,
        .subject = transfer->whole_registers ? transfer->registers[index] : NO_REGISTER,
        .base = transfer->base,
        .size = transfer->item_size,
        .offset = offset + (int64_t)(index * transfer->item_size),
    };
}

static void note_items(struct instruction *instruction, const struct transfer *transfer,
                       int64_t offset)
{
    if (!transfer->whole_registers)
        note_indexed_transfer(instruction, transfer);

    /* Effects run in order, so a load into the base must come last. */
    size_t last = transfer->count;
    for (size_t i = 0; i < transfer->count; i++) {
        if (transfer->is_load && transfer->registers[i] == transfer->base)
            last = i;
        else
            note_effect(instruction, item_effect(transfer, i, offset));
    }
    if (last < transfer->count)
        note_effect(instruction, item_effect(transfer, last, offset));
}

void note_transfer(struct instruction *instruction, const struct transfer *transfer)
{
    /* The stack grows before a push and shrinks after a pop, so no item is ever below sp. */
    if (transfer->write_back < 0)
        note_move(instruction, transfer->base, transfer->base, transfer->write_back);
    note_items(instruction, transfer, transfer->offset - MIN(transfer->write_back, 0));
    if (transfer->write_back > 0)
        note_move(instruction, transfer->base, transfer->base, transfer->write_back);
}

void note_indexed_transfer(struct instruction *instruction, const struct transfer *transfer)
{
    for (size_t i = 0; transfer->is_load && i < transfer->count; i++)
        note_clobber(instruction, transfer->registers[i]);
}

void frame_record_row(const struct arch *arch, struct row *row)
{
    int64_t word = arch->word_size;
    *row = (struct row){
        .cfa = {.kind = RULE_REGISTER, .base = arch->fp, .offset = 2 * word},
        .return_column = arch->link_register,
    };
    for (unsigned number = 0; number < arch->fp; number++) {
        if (arch->callee_saved & REGISTER_BIT(number))
            row->registers[number].kind = RULE_UNDEFINED;
    }
    row->registers[arch->fp] = (struct rule){.kind = RULE_AT_CFA, .offset = -2 * word};
    row->registers[arch->link_register] = (struct rule){.kind = RULE_AT_CFA, .offset = -word};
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

bool starts_function(const struct code_view *code, uint64_t address)
{
    struct code_function function;
    return code->function_at(code, address, &function) &&
           (function.start & ~(uint64_t)code->arch->mode_bit) == address;
}

bool follows_call(const struct arch *arch, struct region code, uint64_t address)
{
    struct instruction call;
    return arch->calls_before(code, address, &call, 1);
}
