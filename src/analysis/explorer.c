#include "analysis/explorer.h"

#include "analysis/callee.h"

enum {
    MAX_VISITS = 3,       /* to one address, each with another sp */
    MAX_CASES = 1024,     /* of a switch */
    LONGEST_PADDING = 16, /* instructions */
    CALL_COST = 8,        /* taken from the budget for reading a callee */
    NEAR = 16 << 10,      /* a branch that goes further, in unknown code, leads to a cold part */
    /* What every ABI and Go keep at calls. */
    LEAST_ALIGNMENT = 8,
};

static const struct arch *arch_of(const struct explorer *explorer)
{
    return explorer->reader.code->arch;
}

/* The target of the call that ends at `return_address`, if there is only a direct one. */
static uint64_t callee_before(const struct code_view *code, uint64_t return_address)
{
    struct region segment = code->segment_at(code, without_mode(code->arch, return_address) - 1);
    struct instruction calls[2];
    size_t count = code->arch->calls_before(segment, return_address, calls, COUNT_OF(calls));
    return count == 1 && calls[0].flow == FLOW_CALL ? calls[0].target : 0;
}

void explorer_begin(struct explorer *explorer, const struct code_view *code, uint64_t address,
                    bool is_return, unsigned budget)
{
    *explorer = (struct explorer){
        .reader.code = code,
        .budget = budget,
        .has_path = true,
        .path.address = address,
        .path.function = function_around(code, without_mode(code->arch, address) - is_return),
        .path.in_call = is_return,
        .path.callee = is_return ? callee_before(code, address) : 0,
        .path.call_sp = value_of(ORIGIN_UNKNOWN),
    };
    explorer->path.trail = trail_begin(&explorer->trails, code->arch, NULL);
}

void explorer_resume(struct explorer *explorer, const struct code_view *code,
                     const struct route *route, unsigned budget)
{
    *explorer = (struct explorer){
        .reader.code = code, .budget = budget, .has_path = true, .path = route->path};
    explorer->path.trail = trail_begin(&explorer->trails, code->arch, &route->emulator);
}

void explorer_trace(struct explorer *explorer, const struct path *path, struct route *route)
{
    route->path = *path;
    trail_replay(&explorer->trails, &path->trail, &explorer->reader, &route->emulator);
}

void explorer_free(struct explorer *explorer)
{
    array_free(&explorer->paths);
    array_free(&explorer->waiting);
    array_free(&explorer->unused);
    visits_free(&explorer->visits);
    trails_free(&explorer->trails);
}

/* Returns the copy that waits, which may be changed in all but its doubt. */
static struct path *add_waiting(struct explorer *explorer, const struct path *path, unsigned doubt)
{
    unsigned index = (unsigned)explorer->paths.count;
    if (explorer->unused.count) {
        index = explorer->unused.items[--explorer->unused.count];
        explorer->paths.items[index] = *path;
    } else {
        array_push(&explorer->paths, *path);
    }
    doubt += path->doubt;
    array_reserve(&explorer->waiting, 1);
    struct waiting_path *waiting = explorer->waiting.items;
    size_t place = explorer->waiting.count++;
    for (; place && waiting[place - 1].doubt < doubt; place--)
        waiting[place] = waiting[place - 1];
    waiting[place] = (struct waiting_path){doubt, index};
    explorer->paths.items[index].doubt = doubt;
    return &explorer->paths.items[index];
}

void explorer_add(struct explorer *explorer, const struct path *path)
{
    add_waiting(explorer, path, 0);
}

bool explorer_has_visited(const struct explorer *explorer, uint64_t address)
{
    return visits_hold(&explorer->visits, address);
}

/* A false path must not bar the true one, so a visit with another sp counts as new. */
static bool visit(struct explorer *explorer)
{
    const struct path *path = &explorer->path;
    struct value sp = path->trail.sp;
    uint64_t mark = (uint64_t)(uint32_t)sp.offset << 8 | sp.origin;
    return visits_add(&explorer->visits, path->address, mark, MAX_VISITS);
}

const struct path *explorer_next(struct explorer *explorer)
{
    struct path *path = &explorer->path;
    while (explorer->has_path || explorer->waiting.count) {
        if (!explorer->budget) {
            explorer->incomplete = true;
            break;
        }
        if (explorer->has_path && explorer->waiting.count &&
            array_last(&explorer->waiting)->doubt < path->doubt) {
            explorer_add(explorer, path);
            explorer->has_path = false;
        }
        if (!explorer->has_path) {
            unsigned index = explorer->waiting.items[--explorer->waiting.count].index;
            *path = explorer->paths.items[index];
            array_push(&explorer->unused, index);
        }
        explorer->has_path = path->in_call || visit(explorer);
        if (explorer->has_path) {
            explorer->budget -= path->in_call ? MIN(explorer->budget, (unsigned)CALL_COST) : 1;
            return path;
        }
    }
    return NULL;
}

/* False if no frame could have both this call and the path's earlier ones. */
static bool note_call_depth(struct path *path, struct value sp)
{
    if (!values_related(sp, path->call_sp)) {
        if (path->call_sp.origin == ORIGIN_UNKNOWN)
            path->call_sp = sp;
        return true;
    }
    int64_t rise = value_minus(sp, path->call_sp);
    if (rise > 0)
        path->call_sp = sp;
    return rise % LEAST_ALIGNMENT == 0;
}

/* Padding that leads up to a prologue lies between two functions. */
static bool pads_to_prologue(struct code_reader *reader, uint64_t address)
{
    struct instruction instruction;
    for (unsigned i = 0; i < LONGEST_PADDING && read_instruction(reader, address, &instruction);
         i++) {
        if (!instruction.padding)
            return stack_use(&instruction, reader->code->arch) == STACK_GROWN;
        address += instruction.length;
    }
    return false;
}

static enum step_result finish_call(struct explorer *explorer)
{
    const struct arch *arch = arch_of(explorer);
    struct path *path = &explorer->path;
    path->in_call = false;
    if (path->function.size && !function_holds(arch, path->function, path->address))
        return STEP_ENDED;
    struct callee callee = describe_callee(explorer->reader.code, path->callee, explorer->depth);
    if (callee.returning == RETURNS_NEVER)
        return STEP_ENDED;
    struct instruction next;
    if (!read_instruction(&explorer->reader, path->address, &next))
        return STEP_ENDED;
    /* JIT compilers mark return addresses with no-ops. */
    next.padding &= !explorer->reader.code->is_captured || next.flow != FLOW_NEXT;
    if (next.padding && !path->function.size && pads_to_prologue(&explorer->reader, path->address))
        return STEP_ENDED;
    if ((callee.returning != RETURNS_SURELY || next.padding) &&
        !note_call_depth(path, path->trail.sp))
        return STEP_ENDED;
    path->doubt += next.padding ? DOUBT_PADDED_CALL : 0;
    if (callee.returning == RETURNS_PERHAPS) {
        /* Cold parts follow one another with nothing between them, and many end in a failure. */
        if (path->is_cold && path->callee) {
            explorer->incomplete = true;
            return STEP_ENDED;
        }
        path->doubt += DOUBT_UNKNOWN_CALL;
    }
    trail_forget(&explorer->trails, &path->trail, callee.clobbered, (int32_t)callee.popped);
    return STEP_CONTINUED;
}

/* Whether the instructions just run are an epilogue, rather than the clearing of arguments. */
static bool has_left_frame(struct explorer *explorer)
{
    const struct arch *arch = arch_of(explorer);
    const struct path *path = &explorer->path;
    if (arch->pushed_by_call)
        return path->restored || (path->released + arch->word_size) % USUAL_ALIGNMENT == 0;
    if (!path->released)
        return false;
    struct route route;
    explorer_trace(explorer, path, &route);
    return route.emulator.registers[arch->link_register].loads;
}

/* No function leaves with a value of its own making in a preserved register. */
static bool has_changed_preserved(struct explorer *explorer)
{
    const struct arch *arch = arch_of(explorer);
    struct route route;
    explorer_trace(explorer, &explorer->path, &route);
    for (unsigned number = 0; number < EMULATOR_REGISTERS; number++) {
        struct value value = route.emulator.registers[number];
        if (arch->callee_saved & REGISTER_BIT(number) && number != arch->sp &&
            (value.origin >= EMULATOR_REGISTERS || value.offset))
            return true;
    }
    return false;
}

static void jump(struct explorer *explorer, uint64_t target, bool conditional)
{
    const struct code_view *code = explorer->reader.code;
    const struct path *from = &explorer->path;
    bool far = !function_holds(code->arch, from->function, target) &&
               (from->function.size || target - from->address + NEAR > 2 * (uint64_t)NEAR);
    bool leaves_cold = from->is_cold && target > from->address;
    bool cold = far && !leaves_cold && (conditional || !has_left_frame(explorer));
    unsigned doubt = code->is_captured && !conditional ? DOUBT_JUMP : 0;
    struct path *path = add_waiting(explorer, from, cold ? DOUBT_COLD : doubt);
    path->address = target;
    path->conditional_count = 0;
    path->released = 0;
    path->restored = false;
    /* A near jump in unknown code seldom leaves its function, and symbols are slow to look up. */
    if (far) {
        path->function = function_around(code, target);
        path->is_cold = cold && !path->function.size && target < from->address;
    }
}

static enum step_result follow_switch(struct explorer *explorer, uint64_t address)
{
    const struct arch *arch = arch_of(explorer);
    size_t count = 0;
    uint64_t target;
    while (arch->switch_target && count < MAX_CASES &&
           arch->switch_target(explorer->reader.segment, address, count, &target)) {
        jump(explorer, target, false);
        count++;
    }
    explorer->incomplete |= !count;
    return count ? STEP_ENDED : STEP_SWITCHED;
}

static bool follow_first_case(struct explorer *explorer, uint64_t address)
{
    const struct code_view *code = explorer->reader.code;
    uint64_t target;
    if (!code->arch->first_case || !code->arch->first_case(code, address, &target))
        return false;
    explorer->path.doubt += DOUBT_FIRST_CASE;
    jump(explorer, target, false);
    return true;
}

static void execute(struct explorer *explorer, uint64_t address)
{
    const struct arch *arch = arch_of(explorer);
    struct path *path = &explorer->path;
    struct value before = path->trail.sp;
    trail_execute(&explorer->trails, &path->trail, &explorer->reader, address,
                  &explorer->instruction);
    struct value after = path->trail.sp;
    if (values_equal(before, after))
        return;
    int64_t rise = values_related(before, after) ? value_minus(after, before) : 0;
    path->released = rise > 0 ? path->released + rise : 0;
    path->restored = rise >= 0 && (path->restored ||
                                   registers_written(&explorer->instruction) & arch->callee_saved);
}

/* The path's address is already that of the next instruction. */
static enum step_result perform(struct explorer *explorer, uint64_t address,
                                struct departure *departure)
{
    const struct arch *arch = arch_of(explorer);
    const struct instruction *instruction = &explorer->instruction;
    struct path *path = &explorer->path;
    struct value sp = path->trail.sp;
    execute(explorer, address);
    switch ((enum flow)instruction->flow) {
    case FLOW_NEXT:
    case FLOW_SYSTEM_CALL:
        return STEP_CONTINUED;
    case FLOW_CALL:
    case FLOW_CALL_INDIRECT:
        path->in_call = path->has_branched = true;
        path->callee = instruction->flow == FLOW_CALL ? instruction->target : 0;
        path->released = 0;
        path->restored = false;
        path->doubt += DOUBT_CALL;
        return STEP_CONTINUED;
    case FLOW_JUMP:
        jump(explorer, instruction->target, instruction->conditional);
        return STEP_ENDED;
    case FLOW_SWITCH:
        return follow_switch(explorer, address);
    case FLOW_JUMP_INDIRECT:
        explorer->incomplete = true;
        if (follow_first_case(explorer, address) || !has_left_frame(explorer) ||
            has_changed_preserved(explorer))
            return STEP_SWITCHED;
        path->doubt += DOUBT_TAIL_CALL;
        __attribute__((fallthrough));
    case FLOW_JUMP_AWAY:
        *departure = (struct departure){.cfa = value_plus(path->trail.sp, arch->pushed_by_call)};
        return STEP_DEPARTED;
    case FLOW_RETURN:
        *departure = (struct departure){.cfa = path->trail.sp, .is_return = true};
        if (arch->pushed_by_call) {
            departure->cfa = value_plus(sp, arch->pushed_by_call);
            departure->popped = value_minus(path->trail.sp, departure->cfa);
        }
        return STEP_DEPARTED;
    case FLOW_STOP:
        break;
    }
    return STEP_ENDED;
}

/*
 * Conditional instructions in a row often share their condition, as in a conditional epilogue.
 * Changes to sp are therefore passed over, and with them the branch that they lead up to.
 */
static enum step_result perform_conditional(struct explorer *explorer, uint64_t address,
                                            struct departure *departure)
{
    struct path *path = &explorer->path;
    const struct instruction *instruction = &explorer->instruction;
    register_set written = registers_written(instruction);
    path->has_branched = true;
    if (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_SYSTEM_CALL) {
        if (written & REGISTER_BIT(arch_of(explorer)->sp)) {
            path->skipped_stack_change = explorer->incomplete = true;
            path->skipped_branch = false;
        } else {
            trail_forget(&explorer->trails, &path->trail, written, 0);
        }
        return STEP_CONTINUED;
    }
    if (path->skipped_stack_change) {
        path->skipped_branch = true;
        return STEP_CONTINUED;
    }
    if (instruction->flow == FLOW_JUMP) {
        trail_forget(&explorer->trails, &path->trail,
                     written & ~REGISTER_BIT(arch_of(explorer)->sp), 0);
        jump(explorer, instruction->target, true);
        path->released = 0;
        path->restored = false;
        return STEP_CONTINUED;
    }
    explorer_add(explorer, path);
    return perform(explorer, address, departure);
}

/* Moves the path to the last instruction of its run. False if it ends before it has run that. */
static bool approach_end_of_run(struct explorer *explorer, uint64_t limit)
{
    struct path *path = &explorer->path;
    bool is_in_block = path->conditional_count || path->skipped_stack_change;
    uint64_t next_stretch = (path->address | (STRETCH - 1)) + 1;
    struct run run = {path->address, MIN(limit, next_stretch), is_in_block ? 0 : explorer->budget};
    bool is_code = read_run(&explorer->reader, &run, &explorer->instruction);
    explorer->incomplete |= !is_code;
    if (run.address == path->address)
        return is_code;
    trail_pass(&explorer->trails, &path->trail, path->address, run.address);
    path->address = run.address;
    path->length += explorer->budget - run.budget;
    bool is_new = visit(explorer);
    /* A run that merges into an earlier one was paid for then, so even its step is free. */
    explorer->budget = is_new ? run.budget : explorer->budget + 1;
    return is_code && is_new;
}

static enum step_result step_run(struct explorer *explorer, uint64_t limit,
                                 struct departure *departure)
{
    struct path *path = &explorer->path;
    struct instruction *instruction = &explorer->instruction;
    if (!approach_end_of_run(explorer, limit))
        return STEP_ENDED;
    uint64_t address = path->address;
    path->address += instruction->length;
    path->length++;
    if (path->conditional_count) {
        instruction->conditional = true;
        path->conditional_count--;
    }
    path->conditional_count = MAX(path->conditional_count, instruction->conditional_next);
    if (instruction->conditional)
        return perform_conditional(explorer, address, departure);
    /* Another IT, or an instruction scheduled into a conditional epilogue, does not end it. */
    if (instruction->flow != FLOW_NEXT || (path->skipped_branch && !instruction->conditional_next))
        path->skipped_stack_change = false;
    return perform(explorer, address, departure);
}

enum step_result explorer_step(struct explorer *explorer, uint64_t limit,
                               struct departure *departure)
{
    enum step_result result =
        explorer->path.in_call ? finish_call(explorer) : step_run(explorer, limit, departure);
    explorer->has_path = result == STEP_CONTINUED;
    return result;
}

bool path_is_settled(const struct path *path, const struct arch *arch)
{
    return !path->in_call && !path->conditional_count && !path->skipped_stack_change &&
           !path->is_cold && !path->released && !path->restored &&
           (!path->function.size || function_holds(arch, path->function, path->address));
}

void explorer_join(struct explorer *explorer, const struct route *onward)
{
    const struct arch *arch = arch_of(explorer);
    struct route route;
    explorer_trace(explorer, &explorer->path, &route);
    struct path joined = onward->path;
    joined.has_branched |= route.path.has_branched;
    joined.call_sp = route.path.call_sp;
    if (note_call_depth(&joined, emulator_translate(&route.emulator, onward->path.call_sp))) {
        emulator_append(&route.emulator, arch, &onward->emulator);
        joined.trail = trail_begin(&explorer->trails, arch, &route.emulator);
        add_waiting(explorer, &joined, route.path.doubt);
    }
    explorer->has_path = false;
}

bool path_fits_frame(const struct path *path, const struct arch *arch, struct value cfa)
{
    if (!values_related(cfa, path->call_sp))
        return true;
    /* A path that ran from a call into the next function finds no frame around that call. */
    int64_t depth = value_minus(cfa, path->call_sp);
    return depth > arch->pushed_by_call && depth % LEAST_ALIGNMENT == 0;
}
