/* What precedes a return address, and where a call can lead. */
#include "arch/analysis.h"
#include "arch/code.h"
#include "base/array.h"
#include "base/numbers.h"
#include "base/table.h"

enum {
    BUDGET = 4000, /* instructions */
};

struct call_site analyse_call_site(const struct code_view *code, uint64_t return_address)
{
    const struct arch *arch = code->arch;
    uint64_t plain = without_mode(arch, return_address);
    struct region segment = code->segment_at(code, plain - 1);
    struct instruction calls[4];
    size_t count = arch->calls_before(segment, return_address, calls, COUNT_OF(calls));
    struct call_site site = {CALL_NONE, 0};
    for (size_t i = 0; i < count; i++) {
        uint64_t target = without_mode(arch, calls[i].target);
        if (calls[i].flow != FLOW_CALL || code->is_fragment)
            return (struct call_site){CALL_ANYWHERE, 0};
        if (region_from(segment, target).size || code->segment_at(code, target).size)
            site = (struct call_site){CALL_DIRECT, target};
    }
    if (site.kind == CALL_NONE && arch->is_planted_return &&
        arch->is_planted_return(segment, return_address))
        site.kind = CALL_PLANTED;
    return site;
}

struct reach {
    struct code_reader reader;
    uint64_t first, last;
    unsigned steps;
    struct table seen;        /* the addresses that branches lead to, taken or not */
    ARRAY(uint64_t) branches; /* yet to be followed in this function */
    ARRAY(uint64_t) exits;    /* from the functions read so far */
};

static bool is_goal(const struct reach *reach, uint64_t address)
{
    address = without_mode(reach->reader.code->arch, address);
    return address >= reach->first && address <= reach->last && reach->last;
}

static bool is_new(struct reach *reach, uint64_t address)
{
    struct table_slot *slot = table_find_or_add(&reach->seen, address);
    bool was_seen = slot->number;
    slot->number = 1;
    return !was_seen;
}

/* Follows one straight run of code. True if that settles the question. */
static bool run_may_reach(struct reach *reach, struct code_function function, uint64_t address)
{
    const struct arch *arch = reach->reader.code->arch;
    struct instruction instruction;
    bool goes_on = is_new(reach, address);
    while (goes_on) {
        if (is_goal(reach, address) || ++reach->steps > BUDGET ||
            !read_instruction(&reach->reader, address, &instruction) ||
            instruction.flow == FLOW_JUMP_INDIRECT || instruction.flow == FLOW_JUMP_AWAY ||
            instruction.flow == FLOW_SWITCH || instruction.conditional_next)
            return true;
        if (reach->last && reach->last - without_mode(arch, address) < instruction.length)
            return true;
        if (instruction.flow == FLOW_JUMP) {
            if (is_goal(reach, instruction.target))
                return true;
            if (!function.size || function_holds(arch, function, instruction.target))
                array_push(&reach->branches, instruction.target);
            else
                array_push(&reach->exits, instruction.target);
        }
        address += instruction.length;
        bool ends_in_call =
            is_call(&instruction) && function.size && !function_holds(arch, function, address);
        goes_on = falls_through(&instruction) && !ends_in_call &&
                  (!instruction.conditional || is_new(reach, address));
    }
    return false;
}

static bool seems_to_jump_to(const struct code_view *code, struct code_function function,
                             uint64_t target)
{
    if (!code->arch->holds_jump_to || !function.size)
        return false;
    struct bytes bytes = region_from(code->segment_at(code, function.start), function.start);
    struct region body = {bytes.data, (size_t)MIN(bytes.size, function.size), function.start};
    return code->arch->holds_jump_to(body, target);
}

bool analyse_may_reach(const struct code_view *code, uint64_t target, uint64_t first, uint64_t last)
{
    struct reach reach = {
        .reader = {.code = code, .flow_only = true}, .first = first, .last = last};
    struct instruction instruction;
    if (code->arch->add_mode)
        target = code->arch->add_mode(code, target);
    /* Most of the calls that come here are to a PLT entry. */
    if (is_goal(&reach, target) || (read_instruction(&reach.reader, target, &instruction) &&
                                    instruction.flow == FLOW_JUMP_AWAY))
        return true;
    array_push(&reach.exits, target);
    bool found = false;
    for (size_t i = 0; i < reach.exits.count && !found; i++) {
        struct code_function function = function_around(code, reach.exits.items[i]);
        found = last && seems_to_jump_to(code, function, first);
        array_push(&reach.branches, reach.exits.items[i]);
        while (reach.branches.count && !found)
            found = run_may_reach(&reach, function, reach.branches.items[--reach.branches.count]);
    }
    array_free(&reach.branches);
    array_free(&reach.exits);
    table_free(&reach.seen);
    return found;
}
