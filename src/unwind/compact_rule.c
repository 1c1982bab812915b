#include "unwind/compact_rule.h"

/* Room for the largest rule. */
union rule_storage {
    struct step_rule rule;
    char bytes[sizeof(struct step_rule) + REGISTER_COUNT * sizeof(struct rule)];
};

/* Member by member, since rules are interned as bytes and padding must stay zero. */
static void copy_rule(struct rule *to, const struct rule *from)
{
    to->kind = from->kind;
    to->base = from->base;
    to->expression_size = from->expression_size;
    to->offset = from->offset;
}

static bool is_slot_in_frame(const struct step_rule *rule, const struct arch *arch, int64_t offset)
{
    return offset >= -rule->cfa.offset && offset <= -(int64_t)arch->word_size;
}

static void find_routine_step(struct step_rule *rule, const struct arch *arch)
{
    if (!rule->is_plain || (rule->is_presumed && rule->cfa.base != arch->fp) ||
        rule->cfa.offset > INT32_MAX || rule->cfa.offset & (arch->word_size - 1) ||
        !is_slot_in_frame(rule, arch, rule->return_address.offset))
        return;
    struct routine_step *step = &rule->routine;
    step->cfa_offset = (int32_t)rule->cfa.offset;
    step->return_offset = (int32_t)rule->return_address.offset;
    if (is_slot_in_frame(rule, arch, rule->frame_pointer_slot))
        step->fp_offset = (int32_t)rule->frame_pointer_slot;
    step->is_from_fp = rule->cfa.base == arch->fp;
    step->is_presumed = rule->is_presumed;
    step->keeps_fp = !(rule->specified & REGISTER_BIT(arch->fp));
}

/* Returns the size of the compact rule. */
static size_t compact(const struct derivation *derivation, const struct arch *arch,
                      union rule_storage *storage)
{
    struct step_rule *rule = &storage->rule;
    const struct row *row = &derivation->row;
    memset(rule, 0, sizeof *rule);
    rule->method = derivation->method;
    rule->stops = derivation->stops || row->registers[row->return_column].kind == RULE_UNDEFINED;
    rule->outcome = derivation->stops ? derivation->outcome : OUTCOME_COMPLETE;
    if (rule->stops)
        return sizeof *rule;
    rule->is_presumed = derivation->is_presumed;
    rule->signal_frame = row->signal_frame;
    rule->cfa_addend = row->cfa_addend;
    rule->return_column = row->return_column;
    copy_rule(&rule->cfa, &row->cfa);
    copy_rule(&rule->return_address, &row->registers[row->return_column]);
    size_t count = 0;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (row->registers[number].kind == RULE_UNSPECIFIED)
            continue;
        rule->specified |= REGISTER_BIT(number);
        memset(&rule->registers[count], 0, sizeof(struct rule));
        copy_rule(&rule->registers[count++], &row->registers[number]);
    }
    rule->is_plain = row->cfa.kind == RULE_REGISTER &&
                     (row->cfa.base == arch->sp || row->cfa.base == arch->fp) &&
                     row->cfa.offset > 0 && row->cfa_addend == 0 && !row->signal_frame &&
                     rule->return_address.kind == RULE_AT_CFA &&
                     !(rule->specified & REGISTER_BIT(arch->sp));
    if (row->registers[arch->fp].kind == RULE_AT_CFA)
        rule->frame_pointer_slot = row->registers[arch->fp].offset;
    find_routine_step(rule, arch);
    return sizeof *rule + count * sizeof(struct rule);
}

const struct step_rule *keep_rule(struct interner *rules, const struct derivation *derivation,
                                  const struct arch *arch)
{
    union rule_storage storage;
    uint32_t id = intern(rules, &storage, compact(derivation, arch, &storage));
    return interned(rules, id);
}
