/*
 * Finds where a frame was built when no symbol says so and the way to a return cannot be seen. It
 * looks back for an address that some call leads to, or for instructions that build a whole frame,
 * and believes either only if a path leads from there to the goal.
 */
#include "analysis/analysis.h"
#include "analysis/callee.h"
#include "analysis/frames.h"

enum {
    SEARCH_DISTANCE = 8 << 10,
    FAR_DISTANCE = 64 << 10,
    NEAR_DISTANCE = 128,
    PROLOGUE_SIZE = 64,
    TAIL_DISTANCE = 16, /* from the end of an epilogue to its jump */
    MAX_CANDIDATES = 16,
    CANDIDATE_BUDGET = 3000,
    FAR_BUDGET = 30000,
    EVIDENCE_BUDGET = 200,
    VOTERS = 5,
    MANY_SAVES = 4,
    PROLOGUE_LENGTH = 12, /* instructions */
};

/* i386 code calls a thunk for its own address, often in the middle of its prologue. */
static bool calls_thunk(const struct code_view *code, const struct instruction *call)
{
    struct row row;
    return code->arch->has_pc_thunks && call->flow == FLOW_CALL &&
           analyse_leaf_return(code, call->target, &row);
}

/* Whether code at `start` runs into `later` without a branch or a real call. */
static bool runs_into(struct code_reader *reader, uint64_t start, uint64_t later)
{
    struct instruction instruction;
    while (start < later && read_instruction(reader, start, &instruction) &&
           falls_through(&instruction) &&
           (!is_call(&instruction) || calls_thunk(reader->code, &instruction)))
        start += instruction.length;
    return start == later;
}

/*
 * Bytes in the middle of an instruction can look like a push. Decoding soon falls into step, so
 * a true instruction is one that most decodings from further back arrive at. With `after_end`, the
 * one before it must also be such as ends a function.
 */
static bool starts_instruction(struct code_reader *reader, uint64_t address, bool after_end)
{
    unsigned step = reader->code->arch->code_alignment;
    /* Linkers put zeroes before the section, which x86 decodes out of step. */
    uint64_t room = address - reader->code->section(reader->code, ".text").address;
    unsigned votes = 0;
    for (unsigned i = 0; i < VOTERS; i++) {
        uint64_t at = address - MIN(MIN(address, room), PROLOGUE_SIZE + (uint64_t)i * step);
        bool ends = true;
        while (at < address) {
            struct instruction last;
            bool is_code = read_instruction(reader, at, &last);
            ends = !is_code || last.padding || is_call(&last) || !falls_through(&last);
            at += is_code ? last.length : step;
        }
        votes += at == address && (ends || !after_end);
    }
    return votes > VOTERS / 2;
}

static enum stack_use stack_use_at(struct code_reader *reader, uint64_t address)
{
    struct instruction instruction;
    if (!read_instruction(reader, address, &instruction))
        return STACK_UNUSED;
    enum stack_use use = stack_use(&instruction, reader->code->arch);
    return use != STACK_UNUSED && starts_instruction(reader, address, false) ? use : STACK_UNUSED;
}

/*
 * Moves `start` back to the first instruction that uses sp in its straight run of code. False if
 * that run gives up stack, which no prologue does.
 */
static bool rewind_to_prologue(struct code_reader *reader, uint64_t *start)
{
    unsigned step = reader->code->arch->code_alignment;
    uint64_t first = *start;
    for (uint64_t at = *start - step; *start - at < PROLOGUE_SIZE && first - at < SEARCH_DISTANCE;
         at -= step) {
        enum stack_use use = stack_use_at(reader, at);
        if (use == STACK_UNUSED || !runs_into(reader, at, *start))
            continue;
        *start = at;
        if (use == STACK_RELEASED)
            return false;
    }
    return true;
}

/*
 * Whether a path that is making a call began where its function had no frame yet. Had it begun
 * later, the link register would not be saved; or, where calls push, there would be no frame record
 * and the stack would seem misaligned.
 */
static bool has_whole_frame(const struct route *route, const struct code_view *code)
{
    const struct arch *arch = code->arch;
    struct finding finding;
    if (!describe_route(route, code, &finding))
        return false;
    if (!arch->pushed_by_call)
        return true;
    const struct rule *cfa = &finding.row.cfa;
    if (cfa->base == arch->fp)
        return cfa->kind == RULE_AT_REGISTER || cfa->offset == 2 * (int64_t)arch->word_size;
    if (cfa->base != arch->sp)
        return route->emulator.registers[arch->sp].origin == ORIGIN_OPAQUE; /* it has realigned */
    return cfa->offset % USUAL_ALIGNMENT == 0;
}

/* Judges by the call that the path is in, or else by the next that it makes. */
static bool began_without_frame(const struct code_view *code, const struct route *from)
{
    struct explorer explorer;
    explorer_resume(&explorer, code, from, EVIDENCE_BUDGET);
    const struct path *path;
    struct departure departure;
    while ((path = explorer_next(&explorer)) && !path->in_call)
        explorer_step(&explorer, NO_LIMIT, &departure);
    struct route call = *from;
    if (path) {
        explorer_trace(&explorer, path, &call);
    } else {
        call.path.in_call = true;
        call.path.callee = 0;
        call.emulator.registers[code->arch->sp] = from->path.call_sp;
    }
    explorer_free(&explorer);
    return has_whole_frame(&call, code);
}

static register_set registers_pushed(const struct instruction *instruction, const struct arch *arch)
{
    register_set pushed = 0;
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_STORE && effect->base == arch->sp &&
            effect->subject < EMULATOR_REGISTERS)
            pushed |= REGISTER_BIT(effect->subject);
    }
    return pushed;
}

/*
 * Whether the run of code at `at` changes a preserved register that it has not saved, and then
 * jumps on. No function begins so: it is a case in some frame, and what it pushes are arguments.
 */
static bool runs_in_a_frame(struct code_reader *reader, uint64_t at)
{
    const struct arch *arch = reader->code->arch;
    register_set unsaved = arch->callee_saved & ~REGISTER_BIT(arch->sp);
    bool changes_unsaved = false;
    struct instruction instruction;
    for (unsigned i = 0; i < EDGE_BUDGET && read_instruction(reader, at, &instruction); i++) {
        if (!falls_through(&instruction) || instruction.padding)
            return changes_unsaved &&
                   (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_JUMP_INDIRECT);
        unsaved &= ~registers_pushed(&instruction, arch);
        changes_unsaved |= (registers_written(&instruction) & unsaved) != 0;
        at += instruction.length;
    }
    return false;
}

/*
 * Whether another function seems to start between an entry and `address`: the stack grows soon
 * after the end of a run of code.
 */
static bool has_prologue_after(struct code_reader *reader, uint64_t at, uint64_t address)
{
    uint64_t run = at;
    bool is_new_run = false;
    bool is_after_call = false;
    struct instruction instruction;
    for (; at <= address && read_instruction(reader, at, &instruction); at += instruction.length) {
        enum stack_use use = stack_use(&instruction, reader->code->arch);
        /* Code that is built for size loads a constant with a push and a pop. */
        if ((is_new_run || is_after_call) && use == STACK_GROWN &&
            stack_use_at(reader, at + instruction.length) != STACK_RELEASED &&
            !runs_in_a_frame(reader, run))
            return true;
        is_after_call = is_call(&instruction);
        if (!falls_through(&instruction) || instruction.padding || is_after_call)
            run = at + instruction.length;
        is_new_run = !falls_through(&instruction) || instruction.padding ||
                     (is_new_run && use != STACK_RELEASED && !is_call(&instruction));
    }
    return false;
}

/* A path through a cold part may have run on into that of another function. */
static bool avoids_cold_parts(const struct path *path)
{
    return path->doubt % DOUBT_SWITCH < DOUBT_COLD;
}

static bool find_plain_path(const struct code_view *code, uint64_t start, struct goal goal,
                            struct route *route)
{
    return find_path(code, start, goal, goal.is_near_entry ? EDGE_BUDGET : CANDIDATE_BUDGET,
                     route) &&
           avoids_cold_parts(&route->path);
}

bool find_path_from_called(const struct code_view *code, struct goal goal, struct route *route)
{
    struct code_reader reader = {.code = code};
    for (uint64_t start = goal.address - (goal.is_return ? code->arch->code_alignment : 0);
         goal.address - start < SEARCH_DISTANCE; start -= code->arch->code_alignment) {
        if (is_called(code, start) && starts_instruction(&reader, start, true)) {
            /* A function that is only called through pointers may start in between. */
            goal.is_in_function = !has_prologue_after(&reader, start, goal.address);
            return goal.is_in_function && find_plain_path(code, start, goal, route);
        }
    }
    return false;
}

static bool find_path_from_prologue(const struct code_view *code, struct goal goal,
                                    struct route *route)
{
    struct code_reader reader = {.code = code};
    uint64_t distance = goal.is_near_entry ? NEAR_DISTANCE : SEARCH_DISTANCE;
    unsigned candidates = 0;
    for (uint64_t start = goal.address;
         goal.address - start < distance && candidates < MAX_CANDIDATES;
         start -= code->arch->code_alignment) {
        /* The goal itself may come before the prologue. */
        if (start == goal.address ? goal.is_return : stack_use_at(&reader, start) != STACK_GROWN)
            continue;
        candidates++;
        if (rewind_to_prologue(&reader, &start) && find_plain_path(code, start, goal, route) &&
            began_without_frame(code, route))
            return true;
    }
    return false;
}

/* A long function saves many registers at once, which sets its prologue apart from arguments. */
static bool saves_many_registers(struct code_reader *reader, uint64_t at)
{
    const struct arch *arch = reader->code->arch;
    register_set saved = 0;
    struct instruction instruction;
    for (unsigned i = 0;
         i < PROLOGUE_LENGTH && read_instruction(reader, at, &instruction) &&
         instruction.flow == FLOW_NEXT && (i || stack_use(&instruction, arch) == STACK_GROWN);
         i++) {
        saved |= registers_pushed(&instruction, arch);
        at += instruction.length;
    }
    return count_bits(saved & arch->callee_saved) >= MANY_SAVES;
}

bool frame_from_far_prologue(const struct code_view *code, struct goal goal,
                             struct finding *finding)
{
    struct code_reader reader = {.code = code};
    struct route route;
    for (uint64_t start = goal.address - code->arch->code_alignment;
         goal.address - start < FAR_DISTANCE && code->segment_at(code, start).size;
         start -= code->arch->code_alignment) {
        if (saves_many_registers(&reader, start) && stack_use_at(&reader, start) == STACK_GROWN &&
            rewind_to_prologue(&reader, &start)) {
            goal.is_in_function = !has_prologue_after(&reader, start, goal.address);
            return find_path(code, start, goal, FAR_BUDGET, &route) &&
                   avoids_cold_parts(&route.path) && began_without_frame(code, &route) &&
                   describe_route(&route, code, finding);
        }
    }
    return false;
}

bool is_past_epilogue(const struct code_view *code, uint64_t address)
{
    struct code_reader reader = {.code = code};
    unsigned step = code->arch->code_alignment;
    for (uint64_t at = address - step; address - at <= TAIL_DISTANCE; at -= step) {
        enum stack_use use = stack_use_at(&reader, at);
        struct finding finding;
        if (use != STACK_UNUSED && runs_into(&reader, at, address))
            return use == STACK_RELEASED &&
                   frame_from_epilogue(code, &(struct goal){.address = at}, &finding) &&
                   finding.doubt == DOUBT_TAIL_CALL;
    }
    return false;
}

bool frame_from_unknown_prologue(const struct code_view *code, struct goal goal,
                                 struct finding *finding)
{
    struct route route;
    return ((!goal.is_near_entry && find_path_from_called(code, goal, &route)) ||
            find_path_from_prologue(code, goal, &route)) &&
           describe_route(&route, code, finding);
}
