/* What precedes a return address, and where a call can lead. */
#include "arch/analysis.h"
#include "arch/code.h"
#include "base/array.h"
#include "base/table.h"

enum {
    BUDGET = 4000, /* instructions */
};

struct call_site analyse_call_site(const struct code_view *code, uint64_t return_address)
{
    const struct arch *arch = code->arch;
    uint64_t plain = return_address & ~(uint64_t)arch->mode_bit;
    struct region segment = code->segment_at(code, plain - 1);
    struct instruction calls[4];
    size_t count = arch->calls_before(segment, return_address, calls, COUNT_OF(calls));
    struct call_site site = {CALL_NONE, 0};
    for (size_t i = 0; i < count; i++) {
        uint64_t target = calls[i].target & ~(uint64_t)arch->mode_bit;
        if (calls[i].flow != FLOW_CALL)
            return (struct call_site){CALL_ANYWHERE, 0};
        if (region_from(segment, target).size || code->segment_at(code, target).size)
            site = (struct call_site){CALL_DIRECT, target};
    }
    if (site.kind == CALL_NONE && arch->is_planted_return &&
        arch->is_planted_return(segment, return_address))
        site.kind = CALL_ANYWHERE;
    return site;
}

/*
 * Follows the jumps from `start`. True if they get to `goal` or to where they cannot be followed,
 * or if they leave `bounds`, unless that is empty.
 */
static bool may_get_to(const struct code_view *code, uint64_t start, uint64_t goal,
                       struct code_function bounds)
{
    const struct arch *arch = code->arch;
    struct code_reader reader = {.code = code};
    struct table seen = {0};
    ARRAY(uint64_t) waiting = {0};
    array_push(&waiting, start);
    bool found = false;
    while (!found && waiting.count) {
        uint64_t address = waiting.items[--waiting.count];
        struct table_slot *slot = table_find_or_add(&seen, address);
        if (slot->number)
            continue;
        slot->number = 1;
        struct instruction instruction;
        found = seen.count > BUDGET || without_mode(arch, address) == goal ||
                (bounds.size && !function_holds(arch, bounds, address)) ||
                !read_instruction(&reader, address, &instruction) ||
                instruction.flow == FLOW_JUMP_INDIRECT || instruction.flow == FLOW_JUMP_AWAY ||
                instruction.flow == FLOW_SWITCH || instruction.conditional_next;
        if (found)
            break;
        if (falls_through(&instruction))
            array_push(&waiting, address + instruction.length);
        if (instruction.flow == FLOW_JUMP)
            array_push(&waiting, instruction.target);
    }
    array_free(&waiting);
    table_free(&seen);
    return found;
}

bool analyse_may_tail_call(const struct code_view *code, uint64_t target)
{
    struct code_function function = function_around(code, target);
    return !function.size ||
           may_get_to(code, target | (function.start & code->arch->mode_bit), 0, function);
}

bool analyse_may_reach(const struct code_view *code, uint64_t target, uint64_t address)
{
    const struct arch *arch = code->arch;
    return may_get_to(code, arch->add_mode ? arch->add_mode(code, target) : target,
                      without_mode(arch, address), (struct code_function){0});
}
