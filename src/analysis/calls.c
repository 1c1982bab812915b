/*
 * What precedes a return address, and where a call can lead. Both answers serve to refuse a step,
 * so "no" needs proof: whatever is not understood may lead anywhere.
 */
#include "analysis/analysis.h"
#include "analysis/callee.h"
#include "analysis/visits.h"
#include "arch/emulator.h"
#include "arch/run.h"
#include "base/array.h"
#include "base/numbers.h"

enum {
    BUDGET = 4000, /* instructions */
    /* The no-ops that compilers leave for a tracer to write a call or a jump over, in bytes. */
    LEAST_PATCH_ROOM = 4,
    MOST_PATCH_ROOM = 15,
};

static bool is_padding(struct code_reader *reader, uint64_t address, uint64_t end)
{
    struct instruction instruction;
    while (address < end && read_instruction(reader, address, &instruction) &&
           instruction.padding && instruction.flow == FLOW_NEXT)
        address += instruction.length;
    return address == end;
}

static bool follows_patch_room(const struct code_view *code, uint64_t address)
{
    struct code_function function = function_around(code, address);
    struct code_reader reader = {.code = code};
    for (uint64_t size = LEAST_PATCH_ROOM;
         size <= MOST_PATCH_ROOM && function_holds(code->arch, function, address - size);
         size += code->arch->code_alignment) {
        if (is_padding(&reader, address - size, address))
            return true;
    }
    return false;
}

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
        arch->is_planted_return(arch, segment, return_address))
        site.kind = CALL_PLANTED;
    /* Writable code is not read, and patched code is not in the file. */
    if (site.kind == CALL_NONE &&
        (!segment.size || (!code->is_fragment && follows_patch_room(code, return_address))))
        site.kind = CALL_ANYWHERE;
    return site;
}

struct span {
    uint64_t start, end; /* without the mode bit */
};

/* All the code that a call can get into by the usual ways. */
struct extent {
    bool is_everything;
    size_t count;
    struct span spans[];
};

struct reach {
    struct code_reader reader;
    uint64_t first, last;
    bool is_thorough; /* also looks for the rare ways on, which costs more */
    unsigned steps;
    struct visits seen;       /* the addresses that branches lead to, taken or not */
    ARRAY(uint64_t) branches; /* yet to be followed in this function */
    ARRAY(struct span) spans; /* that have been read */
    ARRAY(uint64_t) exits;    /* from the functions read so far */
};

static bool is_goal(const struct reach *reach, uint64_t address)
{
    address = without_mode(reach->reader.code->arch, address);
    return address >= reach->first && address <= reach->last && reach->last;
}

static bool holds_goal(const struct reach *reach, struct span span)
{
    return span.start <= reach->last && span.end > reach->first && reach->last;
}

static void note_span(struct reach *reach, struct span span)
{
    if (reach->spans.count && array_last(&reach->spans)->end == span.start)
        array_last(&reach->spans)->end = span.end;
    else
        array_push(&reach->spans, span);
}

static bool is_new(struct reach *reach, uint64_t address)
{
    return visits_add(&reach->seen, address, 0, 1);
}

/* Tracers and live patchers divert a function at its entry, after at most a landing pad or a jump.
 */
static bool has_patchable_entry(struct reach *reach, struct code_function function)
{
    struct instruction instruction;
    uint64_t address = function.start;
    for (int i = 0; i < 2 && function_holds(reach->reader.code->arch, function, address) &&
                    read_instruction(&reach->reader, address, &instruction);
         i++) {
        if (instruction.padding && instruction.flow == FLOW_NEXT)
            return true;
        address += instruction.length;
    }
    return false;
}

/* Runs the instruction. True if it is a return to an address of the code's own choosing. */
static bool is_disguised_jump(struct emulator *emulator, const struct arch *arch, uint64_t address,
                              const struct instruction *instruction)
{
    emulator_execute(emulator, arch, address, instruction);
    if (is_call(instruction) || (instruction->conditional && instruction->flow == FLOW_JUMP))
        emulator_begin(emulator);
    if (instruction->flow != FLOW_RETURN)
        return false;
    struct value to = emulator->registers[instruction->return_register];
    if (to.origin == ORIGIN_UNKNOWN || to.offset)
        return true;
    if (!to.loads)
        return to.origin != arch->link_register;
    return to.origin != arch->sp && !(arch->callee_saved & REGISTER_BIT(to.origin));
}

static bool hides_its_way(const struct instruction *instruction)
{
    return instruction->flow == FLOW_JUMP_INDIRECT || instruction->flow == FLOW_JUMP_AWAY ||
           instruction->flow == FLOW_SWITCH || instruction->conditional_next;
}

static void add_jump(struct reach *reach, struct code_function from, uint64_t target)
{
    if (!from.size || function_holds(reach->reader.code->arch, from, target))
        array_push(&reach->branches, target);
    else
        array_push(&reach->exits, target);
}

/* Follows one straight run of code. True if that settles the question. */
static bool run_may_reach(struct reach *reach, struct code_function function, uint64_t address)
{
    const struct arch *arch = reach->reader.code->arch;
    struct instruction instruction;
    struct emulator emulator;
    if (reach->is_thorough)
        emulator_begin(&emulator);
    bool goes_on = is_new(reach, address);
    while (goes_on) {
        unsigned most = reach->is_thorough ? 0 : BUDGET;
        struct run run = {address, NO_LIMIT, most};
        if (!read_run(&reach->reader, &run, &instruction) || hides_its_way(&instruction))
            return true;
        reach->steps += 1 + most - run.budget;
        struct span span = {without_mode(arch, address),
                            without_mode(arch, run.address) + instruction.length};
        if (holds_goal(reach, span) || reach->steps > BUDGET)
            return true;
        note_span(reach, span);
        address = run.address;
        if (reach->is_thorough && is_disguised_jump(&emulator, arch, address, &instruction))
            return true;
        if (instruction.flow == FLOW_JUMP) {
            if (is_goal(reach, instruction.target))
                return true;
            add_jump(reach, function, instruction.target);
        }
        address += instruction.length;
        /* An exception leads to code that no branch does. */
        if (reach->is_thorough && !falls_through(&instruction) &&
            function_holds(arch, function, address))
            array_push(&reach->branches, address);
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

static bool search(struct reach *reach, uint64_t target)
{
    const struct code_view *code = reach->reader.code;
    array_push(&reach->exits, target);
    bool found = false;
    for (size_t i = 0; i < reach->exits.count && !found; i++) {
        uint64_t address = reach->exits.items[i];
        struct code_function function = function_around(code, address);
        found = reach->is_thorough
                    ? plt_around(code, address).size || has_patchable_entry(reach, function)
                    : reach->last && seems_to_jump_to(code, function, reach->first);
        array_push(&reach->branches, address);
        while (reach->branches.count && !found)
            found = run_may_reach(reach, function, reach->branches.items[--reach->branches.count]);
    }
    return found;
}

static void reach_free(struct reach *reach)
{
    array_free(&reach->branches);
    array_free(&reach->exits);
    array_free(&reach->spans);
    visits_free(&reach->seen);
}

static bool search_once(struct reach reach, uint64_t target)
{
    bool found = search(&reach, target);
    reach_free(&reach);
    return found;
}

static const struct extent *extent_of(const struct code_view *code, uint64_t target)
{
    struct callee_cache *cache = code->callees;
    const struct extent *known = callee_cache_get(cache, &cache->extents, target);
    if (known)
        return known;
    struct reach reach = {.reader.code = code};
    bool is_everything = search(&reach, target);
    size_t count = is_everything ? 0 : reach.spans.count;
    size_t size = sizeof(struct extent) + count * sizeof(struct span);
    struct extent *extent = allocate(1, size);
    extent->is_everything = is_everything;
    for (; extent->count < count; extent->count++)
        extent->spans[extent->count] = reach.spans.items[extent->count];
    known = callee_cache_put(cache, &cache->extents, target, extent, size);
    free(extent);
    reach_free(&reach);
    return known;
}

static bool extent_holds_goal(const struct extent *extent, const struct reach *reach)
{
    for (size_t i = 0; i < extent->count; i++) {
        if (holds_goal(reach, extent->spans[i]))
            return true;
    }
    return extent->is_everything;
}

bool analyse_may_reach(const struct code_view *code, uint64_t target, uint64_t first, uint64_t last)
{
    struct reach quick = {
        .reader = {.code = code, .flow_only = true}, .first = first, .last = last};
    struct reach thorough = {
        .reader.code = code, .first = first, .last = last, .is_thorough = true};
    struct instruction instruction;
    if (code->arch->add_mode)
        target = code->arch->add_mode(code, target);
    if (is_goal(&quick, target))
        return true;
    /* A single address is one of many questions on the same function. */
    if (first == last && last && code->callees &&
        extent_holds_goal(extent_of(code, target), &quick))
        return true;
    /* Most of the other calls that come here are to a PLT entry. */
    return (read_instruction(&quick.reader, target, &instruction) &&
            instruction.flow == FLOW_JUMP_AWAY) ||
           search_once(quick, target) || search_once(thorough, target);
}
