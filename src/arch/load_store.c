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
