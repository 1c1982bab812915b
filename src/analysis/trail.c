#include "analysis/trail.h"

void trails_free(struct trails *trails)
{
    array_free(&trails->legs);
    array_free(&trails->states);
    array_free(&trails->replayed);
}

struct trail trail_begin(struct trails *trails, const struct arch *arch,
                         const struct emulator *emulator)
{
    if (!emulator)
        return (struct trail){.sp = value_of(arch->sp)};
    array_push(&trails->states, *emulator);
    return (struct trail){.sp = emulator->registers[arch->sp],
                          .has_loaded_sp = emulator->has_loaded_sp,
                          .state = (unsigned)trails->states.count};
}

void trail_forget(struct trails *trails, struct trail *trail, register_set forgotten,
                  int32_t popped)
{
    if (!forgotten && !popped && trail->start == trail->end)
        return;
    array_push(&trails->legs,
               (struct leg){trail->start, trail->end, forgotten, popped, trail->leg});
    trail->leg = (unsigned)trails->legs.count;
    trail->start = trail->end;
    if (popped)
        trail->sp = value_plus(trail->sp, popped);
}

void trail_pass(struct trails *trails, struct trail *trail, uint64_t start, uint64_t end)
{
    if (start != trail->end) {
        trail_forget(trails, trail, 0, 0);
        trail->start = start;
    }
    trail->end = end;
}

/* Unknown unless the instruction only adds constants to it. */
static struct value sp_after(struct value sp, const struct instruction *instruction, uint8_t number)
{
    if (instruction->clobbered & REGISTER_BIT(number))
        return value_of(ORIGIN_UNKNOWN);
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_STORE || effect->subject != number)
            continue;
        if (effect->kind != EFFECT_MOVE || effect->base != number)
            return value_of(ORIGIN_UNKNOWN);
        sp = value_plus(sp, effect->offset);
    }
    return sp;
}

void trail_execute(struct trails *trails, struct trail *trail, struct code_reader *reader,
                   uint64_t address, const struct instruction *instruction)
{
    const struct arch *arch = reader->code->arch;
    struct value sp = sp_after(trail->sp, instruction, arch->sp);
    if (sp.origin != ORIGIN_UNKNOWN) {
        trail_pass(trails, trail, address, address + instruction->length);
        trail->sp = sp;
        return;
    }
    struct emulator emulator;
    trail_replay(trails, trail, reader, &emulator);
    emulator_execute(&emulator, arch, address, instruction);
    *trail = trail_begin(trails, arch, &emulator);
}

static void replay_run(struct code_reader *reader, uint64_t at, uint64_t end,
                       struct emulator *emulator)
{
    struct instruction instruction;
    for (; at < end && read_instruction(reader, at, &instruction); at += instruction.length)
        emulator_execute(emulator, reader->code->arch, at, &instruction);
}

void trail_replay(struct trails *trails, const struct trail *trail, struct code_reader *reader,
                  struct emulator *emulator)
{
    if (trail->state)
        *emulator = trails->states.items[trail->state - 1];
    else
        emulator_begin(emulator);
    for (unsigned leg = trail->leg; leg; leg = trails->legs.items[leg - 1].previous)
        array_push(&trails->replayed, leg - 1);
    struct value *sp = &emulator->registers[reader->code->arch->sp];
    while (trails->replayed.count) {
        const struct leg *leg =
            &trails->legs.items[trails->replayed.items[--trails->replayed.count]];
        replay_run(reader, leg->start, leg->end, emulator);
        emulator_forget(emulator, leg->forgotten);
        *sp = value_plus(*sp, leg->popped);
    }
    replay_run(reader, trail->start, trail->end, emulator);
}
