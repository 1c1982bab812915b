#include "arch/emulator.h"

struct value value_plus(struct value value, int64_t distance)
{
    if (value.origin == ORIGIN_UNKNOWN ||
        __builtin_add_overflow(value.offset, distance, &value.offset))
        return value_of(ORIGIN_UNKNOWN);
    return value;
}

struct value value_loaded_from(struct value address)
{
    if (address.origin >= EMULATOR_REGISTERS || address.loads == MAX_LOADS)
        return value_of(ORIGIN_UNKNOWN);
    address.steps[address.loads++] = address.offset;
    address.offset = 0;
    return address;
}

struct value value_source(struct value value)
{
    value.offset = value.steps[--value.loads];
    value.steps[value.loads] = 0;
    return value;
}

void emulator_begin(struct emulator *emulator)
{
    for (unsigned number = 0; number < EMULATOR_REGISTERS; number++)
        emulator->registers[number] = value_of((uint8_t)number);
    emulator->slot_count = 0;
    emulator->has_loaded_sp = false;
}

struct value emulator_load(const struct emulator *emulator, struct value address)
{
    for (unsigned i = 0; i < emulator->slot_count; i++) {
        if (values_equal(emulator->slots[i].address, address))
            return emulator->slots[i].content;
    }
    return value_loaded_from(address);
}

void emulator_forget(struct emulator *emulator, register_set registers)
{
    for (registers &= REGISTER_BIT(EMULATOR_REGISTERS) - 1; registers; registers &= registers - 1)
        emulator->registers[__builtin_ctzll(registers)] = value_of(ORIGIN_UNKNOWN);
}

/* Drops the slots that start in the `size` bytes from `start`. */
static void drop_slots(struct emulator *emulator, struct value start, int64_t size)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < emulator->slot_count; i++) {
        const struct slot *slot = &emulator->slots[i];
        int64_t distance = value_minus(slot->address, start);
        if (!values_related(slot->address, start) || distance < 0 || distance >= size)
            emulator->slots[kept++] = *slot;
    }
    emulator->slot_count = kept;
}

/*
 * Saves come before the other stores of a function, so when the slots run out it is the newest
 * that gives way.
 */
static void store(struct emulator *emulator, const struct arch *arch, struct value address,
                  struct value content, uint8_t size)
{
    drop_slots(emulator, address, size);
    bool on_stack = values_related(address, emulator->registers[arch->sp]) ||
                    values_related(address, value_of(arch->sp));
    if (!on_stack)
        return;
    if (emulator->slot_count == EMULATOR_SLOTS)
        emulator->slot_count--;
    emulator->slots[emulator->slot_count++] =
        (struct slot){address, size == arch->word_size ? content : value_of(ORIGIN_UNKNOWN)};
}

static struct value read_register(const struct emulator *emulator, uint8_t number)
{
    return number < EMULATOR_REGISTERS ? emulator->registers[number] : value_of(ORIGIN_UNKNOWN);
}

static struct value result_of(const struct emulator *emulator, const struct effect *effect)
{
    struct value base = read_register(emulator, effect->base);
    struct value other = read_register(emulator, effect->other);
    switch (effect->kind) {
    case EFFECT_MOVE:
        return value_plus(base, effect->offset);
    case EFFECT_CONSTANT:
        return value_plus(value_of(ORIGIN_CONSTANT), effect->offset);
    case EFFECT_LOAD:
        return emulator_load(emulator, value_plus(base, effect->offset));
    case EFFECT_ADD:
        if (base.origin == ORIGIN_CONSTANT)
            return value_plus(other, base.offset);
        if (other.origin == ORIGIN_CONSTANT)
            return value_plus(base, other.offset);
        break;
    case EFFECT_SUBTRACT:
        if (other.origin == ORIGIN_CONSTANT)
            return value_plus(base, -(int64_t)other.offset);
        break;
    case EFFECT_ALIGN:
        if (base.origin == ORIGIN_CONSTANT)
            return value_plus(value_of(ORIGIN_CONSTANT), base.offset & effect->offset);
        break;
    default:
        break;
    }
    return value_of(ORIGIN_UNKNOWN);
}

static void set_stack_pointer(struct emulator *emulator, const struct arch *arch, uint64_t address,
                              struct value value)
{
    struct value old = emulator->registers[arch->sp];
    if (value.origin == ORIGIN_UNKNOWN || value.origin == ORIGIN_CONSTANT)
        value = (struct value){.origin = ORIGIN_OPAQUE, .steps = {(int32_t)address}};
    else if (values_related(value, old) && value.offset > old.offset)
        drop_slots(emulator, old, value_minus(value, old));
    emulator->registers[arch->sp] = value;
}

static void change_stack_pointer(struct emulator *emulator, const struct arch *arch,
                                 uint64_t address, const struct effect *effect)
{
    struct value value = result_of(emulator, effect);
    if (effect->base != arch->sp || effect->kind == EFFECT_LOAD)
        emulator->has_loaded_sp =
            value.loads || (value.origin != arch->sp && value.origin != ORIGIN_OPAQUE);
    set_stack_pointer(emulator, arch, address, value);
}

void emulator_execute(struct emulator *emulator, const struct arch *arch, uint64_t address,
                      const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_STORE)
            store(emulator, arch, value_plus(read_register(emulator, effect->base), effect->offset),
                  read_register(emulator, effect->subject), effect->size);
        else if (effect->subject >= EMULATOR_REGISTERS)
            continue;
        else if (effect->subject == arch->sp)
            change_stack_pointer(emulator, arch, address, effect);
        else
            emulator->registers[effect->subject] = result_of(emulator, effect);
    }
    emulator_forget(emulator, instruction->clobbered & ~REGISTER_BIT(arch->sp));
    if (instruction->clobbered & REGISTER_BIT(arch->sp))
        set_stack_pointer(emulator, arch, address, value_of(ORIGIN_UNKNOWN));
}

struct value emulator_translate(const struct emulator *emulator, struct value later)
{
    if (later.origin >= EMULATOR_REGISTERS)
        return later;
    struct value value = emulator->registers[later.origin];
    for (unsigned i = 0; i < later.loads; i++)
        value = emulator_load(emulator, value_plus(value, later.steps[i]));
    return value_plus(value, later.offset);
}

void emulator_append(struct emulator *emulator, const struct arch *arch,
                     const struct emulator *later)
{
    const struct emulator before = *emulator;
    for (unsigned number = 0; number < EMULATOR_REGISTERS; number++) {
        struct value value = emulator_translate(&before, later->registers[number]);
        if (number == arch->sp)
            set_stack_pointer(emulator, arch, 0, value);
        else
            emulator->registers[number] = value;
    }
    for (unsigned i = 0; i < later->slot_count; i++)
        store(emulator, arch, emulator_translate(&before, later->slots[i].address),
              emulator_translate(&before, later->slots[i].content), arch->word_size);
    emulator->has_loaded_sp |= later->has_loaded_sp;
}

register_set registers_written(const struct instruction *instruction)
{
    register_set written = instruction->clobbered;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind != EFFECT_STORE && effect->subject < EMULATOR_REGISTERS)
            written |= REGISTER_BIT(effect->subject);
    }
    return written;
}

enum stack_use stack_use(const struct instruction *instruction, const struct arch *arch)
{
    for (size_t i = 0; i < instruction->effect_count && !instruction->conditional; i++) {
        const struct effect *effect = &instruction->effects[i];
        if ((effect->kind != EFFECT_MOVE && effect->kind != EFFECT_ALIGN) ||
            effect->base != arch->sp)
            continue;
        if (effect->subject != arch->sp)
            return STACK_COPIED;
        return effect->offset < 0 ? STACK_GROWN : STACK_RELEASED;
    }
    return STACK_UNUSED;
}
