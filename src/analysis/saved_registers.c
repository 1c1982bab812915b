/* Turns the state of an emulator that began at a function's entry into a row. */
#include "analysis/frames.h"

/* A register from which `address` is at a known distance, or NO_REGISTER. */
static uint8_t base_for(const struct emulator *emulator, const struct arch *arch,
                        struct value address)
{
    /* A frame record is right on every path, and sp only on those with the same allocas. */
    struct value fp = emulator->registers[arch->fp];
    if (values_related(fp, address) &&
        values_equal(emulator_load(emulator, fp), value_of(arch->fp)))
        return arch->fp;
    if (values_related(emulator->registers[arch->sp], address))
        return arch->sp;
    uint8_t base = NO_REGISTER;
    for (uint8_t number = 0; number < (uint8_t)EMULATOR_REGISTERS; number++) {
        if (values_related(emulator->registers[number], address) &&
            (base == NO_REGISTER || number == arch->fp))
            base = number;
    }
    return base;
}

static bool rule_for_slot(const struct emulator *emulator, const struct arch *arch,
                          struct value address, struct rule *rule)
{
    uint8_t base = base_for(emulator, arch, address);
    if (base == NO_REGISTER)
        return false;
    *rule = (struct rule){
        .kind = RULE_AT_REGISTER,
        .base = base,
        .offset = value_minus(address, emulator->registers[base]),
    };
    return true;
}

static bool find_cfa(const struct emulator *emulator, const struct arch *arch, struct row *row)
{
    struct value cfa = entry_cfa(arch);
    if (rule_for_slot(emulator, arch, cfa, &row->cfa)) {
        row->cfa.kind = RULE_REGISTER;
        return row->cfa.base != arch->sp || row->cfa.offset >= 0;
    }
    for (unsigned i = 0; i < emulator->slot_count; i++) {
        const struct slot *slot = &emulator->slots[i];
        if (values_related(slot->content, cfa) &&
            rule_for_slot(emulator, arch, slot->address, &row->cfa)) {
            row->cfa_addend = value_minus(cfa, slot->content);
            return true;
        }
    }
    return false;
}

/* Where register `number` of the caller, whose value is `wanted`, is to be found. */
static struct rule find_saved(const struct emulator *emulator, const struct arch *arch,
                              uint8_t number, struct value wanted)
{
    /* A slot comes first, since other paths may have changed the register. */
    struct value cfa = entry_cfa(arch);
    struct rule rule = {.kind = RULE_UNDEFINED};
    for (unsigned i = 0; i < emulator->slot_count; i++) {
        const struct slot *slot = &emulator->slots[i];
        if (!values_equal(slot->content, wanted))
            continue;
        if (values_related(slot->address, cfa))
            return (struct rule){.kind = RULE_AT_CFA, .offset = value_minus(slot->address, cfa)};
        if (rule_for_slot(emulator, arch, slot->address, &rule))
            return rule;
    }
    if (values_equal(emulator->registers[number], wanted))
        return (struct rule){.kind = RULE_SAME};
    for (uint8_t other = 0; other < (uint8_t)EMULATOR_REGISTERS; other++) {
        if (values_equal(emulator->registers[other], wanted))
            return (struct rule){.kind = RULE_REGISTER, .base = other};
    }
    return rule;
}

static struct rule find_return_address(const struct emulator *emulator, const struct arch *arch,
                                       const struct row *row)
{
    if (!arch->pushed_by_call)
        return find_saved(emulator, arch, arch->link_register, value_of(arch->link_register));
    struct value pushed = value_loaded_from(value_of(arch->sp));
    bool popped = row->cfa.kind == RULE_REGISTER && row->cfa.base == arch->sp &&
                  row->cfa.offset < arch->word_size;
    if (popped || !values_equal(emulator_load(emulator, value_of(arch->sp)), pushed))
        return find_saved(emulator, arch, arch->pc, pushed);
    return (struct rule){.kind = RULE_AT_CFA, .offset = -arch->word_size};
}

bool row_since_entry(const struct emulator *emulator, const struct arch *arch, struct row *row)
{
    *row = (struct row){.return_column = arch->return_column};
    if (!find_cfa(emulator, arch, row))
        return false;
    for (uint8_t number = 0; number < (uint8_t)EMULATOR_REGISTERS; number++) {
        if (number != arch->sp && arch->callee_saved & REGISTER_BIT(number))
            row->registers[number] = find_saved(emulator, arch, number, value_of(number));
    }
    row->registers[row->return_column] = find_return_address(emulator, arch, row);
    return row->registers[row->return_column].kind != RULE_UNDEFINED;
}
