#include "arch/machine.h"

struct value value_plus(struct value value, int64_t distance)
{
    if (value.origin == ORIGIN_UNKNOWN ||
        __builtin_add_overflow(value.offset, distance, &value.offset))
        return value_of(ORIGIN_UNKNOWN);
    return value;
}

struct value value_loaded_from(struct value address)
{
    if (address.origin >= MACHINE_REGISTERS || address.loads == MAX_LOADS)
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

void machine_begin(struct machine *machine)
{
    for (unsigned number = 0; number < MACHINE_REGISTERS; number++)
        machine->registers[number] = value_of((uint8_t)number);
    machine->slot_count = 0;
    machine->has_loaded_sp = false;
}

struct value machine_load(const struct machine *machine, struct value address)
{
    for (unsigned i = 0; i < machine->slot_count; i++) {
        if (values_equal(machine->slots[i].address, address))
            return machine->slots[i].content;
    }
    return value_loaded_from(address);
}

void machine_forget(struct machine *machine, register_set registers)
{
    for (registers &= REGISTER_BIT(MACHINE_REGISTERS) - 1; registers; registers &= registers - 1)
        machine->registers[__builtin_ctzll(registers)] = value_of(ORIGIN_UNKNOWN);
}

/* Drops the slots that start in the `size` bytes from `start`. */
static void drop_slots(struct machine *machine, struct value start, int64_t size)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < machine->slot_count; i++) {
        const struct slot *slot = &machine->slots[i];
        int64_t distance = value_minus(slot->address, start);
        if (!values_related(slot->address, start) || distance < 0 || distance >= size)
            machine->slots[kept++] = *slot;
    }
    machine->slot_count = kept;
}

/*
 * Saves come before the other stores of a function, so when the slots run out it is the newest
 * that gives way.
 */
static void store(struct machine *machine, const struct arch *arch, struct value address,
                  struct value content, uint8_t size)
{
    drop_slots(machine, address, size);
    bool on_stack = values_related(address, machine->registers[arch->sp]) ||
                    values_related(address, value_of(arch->sp));
    if (!on_stack)
        return;
    if (machine->slot_count == MACHINE_SLOTS)
        machine->slot_count--;
    machine->slots[machine->slot_count++] =
        (struct slot){address, size == arch->word_size ? content : value_of(ORIGIN_UNKNOWN)};
}

static struct value read_register(const struct machine *machine, uint8_t number)
{
    return number < MACHINE_REGISTERS ? machine->registers[number] : value_of(ORIGIN_UNKNOWN);
}

static struct value result_of(const struct machine *machine, const struct effect *effect)
{
    struct value base = read_register(machine, effect->base);
    struct value other = read_register(machine, effect->other);
    switch (effect->kind) {
    case EFFECT_MOVE:
        return value_plus(base, effect->offset);
    case EFFECT_CONSTANT:
        return value_plus(value_of(ORIGIN_CONSTANT), effect->offset);
    case EFFECT_LOAD:
        return machine_load(machine, value_plus(base, effect->offset));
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

static void set_stack_pointer(struct machine *machine, const struct arch *arch, uint64_t address,
                              struct value value)
{
    struct value old = machine->registers[arch->sp];
    if (value.origin == ORIGIN_UNKNOWN || value.origin == ORIGIN_CONSTANT)
        value = (struct value){.origin = ORIGIN_OPAQUE, .steps = {(int32_t)address}};
    else if (values_related(value, old) && value.offset > old.offset)
        drop_slots(machine, old, value_minus(value, old));
    machine->registers[arch->sp] = value;
}

static void change_stack_pointer(struct machine *machine, const struct arch *arch, uint64_t address,
                                 const struct effect *effect)
{
    struct value value = result_of(machine, effect);
    if (effect->base != arch->sp || effect->kind == EFFECT_LOAD)
        machine->has_loaded_sp =
            value.loads || (value.origin != arch->sp && value.origin != ORIGIN_OPAQUE);
    set_stack_pointer(machine, arch, address, value);
}

void machine_execute(struct machine *machine, const struct arch *arch, uint64_t address,
                     const struct instruction *instruction)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_STORE)
            store(machine, arch, value_plus(read_register(machine, effect->base), effect->offset),
                  read_register(machine, effect->subject), effect->size);
        else if (effect->subject >= MACHINE_REGISTERS)
            continue;
        else if (effect->subject == arch->sp)
            change_stack_pointer(machine, arch, address, effect);
        else
            machine->registers[effect->subject] = result_of(machine, effect);
    }
    machine_forget(machine, instruction->clobbered & ~REGISTER_BIT(arch->sp));
    if (instruction->clobbered & REGISTER_BIT(arch->sp))
        set_stack_pointer(machine, arch, address, value_of(ORIGIN_UNKNOWN));
}

register_set registers_written(const struct instruction *instruction)
{
    register_set written = instruction->clobbered;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind != EFFECT_STORE && effect->subject < MACHINE_REGISTERS)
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
