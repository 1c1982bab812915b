#include "unwind/registers.h"

#include "cfi/expression.h"
#include "unwind/memory.h"
#include "unwind/module_code.h"

enum {
    /* How many rules may wait on one another, which bounds the use of our own stack. */
    MAX_NESTING = 64,
};

static bool unknown(struct walk *walk, uint64_t number)
{
    if (walk->input->trace)
        walk->input->trace->unknown_register = (uint8_t)MIN(number, NO_REGISTER);
    return walk_stop(walk, OUTCOME_UNKNOWN_REGISTER);
}

static bool holds_callers_value(struct site *site, uint64_t number)
{
    if (site->key.is_return || !site->code)
        return false;
    if (!site->restored_registers)
        site->restored_registers =
            analyse_restored_registers(&site->code->view, site->address) | SITE_RESTORED_KNOWN;
    return site->restored_registers & REGISTER_BIT(number);
}

/* CFI goes on listing a register's slot after an epilogue has popped it. */
static bool is_already_restored(const struct frame *frame, const struct rule *rule, unsigned number)
{
    return rule->kind == RULE_AT_CFA && frame->cfa + (uint64_t)rule->offset < frame->sp &&
           holds_callers_value(frame->site, number);
}

bool register_value(struct walk *walk, size_t depth, uint64_t number, uint64_t *value)
{
    const struct arch *arch = walk->arch;
    if (number >= REGISTER_COUNT)
        return unknown(walk, number);
    if (number == arch->sp || number == arch->pc) {
        *value = number == arch->sp ? walk_frame(walk, depth)->sp : walk_frame(walk, depth)->pc;
        return *value || unknown(walk, number);
    }
    for (; depth > 0; depth--) {
        if (walk->budget == 0)
            return walk_stop(walk, OUTCOME_BAD_UNWIND_INFO);
        walk->budget--;
        const struct frame *callee = walk_frame(walk, depth - 1);
        if (!(callee->rule->specified & REGISTER_BIT(number))) {
            /* Compilers keep values in scratch registers across i386's pc thunks. */
            if (!(arch->callee_saved & REGISTER_BIT(number)) &&
                (number == arch->link_register || !holds_callers_value(callee->site, number)))
                return unknown(walk, number);
            continue;
        }
        const struct rule *rule = step_rule_for(callee->rule, (unsigned)number);
        if (rule->kind == RULE_UNDEFINED)
            return unknown(walk, number);
        if (rule->kind != RULE_SAME && !is_already_restored(callee, rule, (unsigned)number))
            return rule_value(walk, depth - 1, rule, value);
    }
    return sampled_register(walk->input->sample, arch, (unsigned)number, value) ||
           unknown(walk, number);
}

struct expression_frame {
    struct walk *walk;
    size_t depth;
};

static bool read_register(void *context, uint64_t number, uint64_t *value)
{
    const struct expression_frame *at = context;
    return register_value(at->walk, at->depth, number, value);
}

static bool read_memory(void *context, uint64_t address, size_t size, uint64_t *value)
{
    const struct expression_frame *at = context;
    return memory_read(at->walk, walk_frame(at->walk, at->depth), address, size, value);
}

static bool expression_value(struct walk *walk, size_t depth, const struct rule *rule,
                             uint64_t *value)
{
    const struct frame *frame = walk_frame(walk, depth);
    struct expression_target target = {
        .address_size = walk->arch->word_size,
        .load_bias = frame_load_bias(frame),
        .cfa = rule == &frame->rule->cfa ? NULL : &frame->cfa,
        .budget = &walk->budget,
        .read_register = read_register,
        .read_memory = read_memory,
        .context = &(struct expression_frame){walk, depth},
    };
    enum expression_status status = evaluate_expression(
        (struct bytes){rule->expression, rule->expression_size}, &target, value);
    if (status == EXPRESSION_MALFORMED)
        return walk_stop(walk, OUTCOME_BAD_UNWIND_INFO);
    return status == EXPRESSION_DONE;
}

/* The value itself, or the address of the slot that holds it. */
static bool rule_operand(struct walk *walk, size_t depth, const struct rule *rule, uint64_t *value)
{
    uint64_t base = walk_frame(walk, depth)->cfa;
    switch (rule->kind) {
    case RULE_AT_CFA:
    case RULE_CFA:
        break;
    case RULE_AT_REGISTER:
    case RULE_REGISTER:
        if (!register_value(walk, depth, rule->base, &base))
            return false;
        break;
    case RULE_AT_EXPRESSION:
    case RULE_EXPRESSION:
        return expression_value(walk, depth, rule, value);
    default:
        return walk_stop(walk, OUTCOME_BAD_UNWIND_INFO);
    }
    return offset_address(walk, base, rule->offset, value);
}

bool rule_value(struct walk *walk, size_t depth, const struct rule *rule, uint64_t *value)
{
    if (walk->nesting == MAX_NESTING)
        return walk_stop(walk, OUTCOME_BAD_UNWIND_INFO);
    walk->nesting++;
    bool known = rule_operand(walk, depth, rule, value);
    walk->nesting--;
    return known && (!rule_names_slot(rule) ||
                     memory_read_word(walk, walk_frame(walk, depth), *value, value));
}
