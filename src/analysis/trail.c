#include "analysis/trail.h"

enum {
    /* Bytes of code. So much may be replayed again for each path that forks from a trail. */
    BETWEEN_STATES = 128,
};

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
               (struct leg){trail->start, trail->end, forgotten, popped, trail->leg, 0});
    trail->leg = (unsigned)trails->legs.count;
    trail->start = trail->end;
    if (popped)
        trail->sp = value_plus(trail->sp, popped);
}

void trail_pass(struct trails *trails, struct trail *trail, uint64_t start, uint64_t end)
{
    if (start != trail->end || trail->end - trail->start >= BETWEEN_STATES) {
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
    unsigned last = trail->leg;
    for (; last && !trails->legs.items[last - 1].state;
         last = trails->legs.items[last - 1].previous)
        array_push(&trails->replayed, last - 1);
    unsigned state = last ? trails->legs.items[last - 1].state : trail->state;
    if (state)
        *emulator = trails->states.items[state - 1];
    else
        emulator_begin(emulator);
    struct value *sp = &emulator->registers[reader->code->arch->sp];
    for (uint64_t since_state = 0; trails->replayed.count;) {
        struct leg *leg = &trails->legs.items[trails->replayed.items[--trails->replayed.count]];
        replay_run(reader, leg->start, leg->end, emulator);
        emulator_forget(emulator, leg->forgotten);
        *sp = value_plus(*sp, leg->popped);
        since_state += 1 + leg->end - leg->start;
        if (since_state >= BETWEEN_STATES) {
            array_push(&trails->states, *emulator);
            leg->state = (unsigned)trails->states.count;
            since_state = 0;
        }
    }
    replay_run(reader, trail->start, trail->end, emulator);
}
