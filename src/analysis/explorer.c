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
    emulator_begin(&explorer->path.emulator);
}

void explorer_free(struct explorer *explorer)
{
    array_free(&explorer->paths);
    array_free(&explorer->waiting);
    array_free(&explorer->unused);
    table_free(&explorer->visits);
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
    return table_find(&explorer->visits, address) != NULL;
}

/* A false path must not bar the true one, so a visit with another sp counts as new. */
static bool visit(struct explorer *explorer)
{
    const struct path *path = &explorer->path;
    struct value sp = path->emulator.registers[arch_of(explorer)->sp];
    uintptr_t mark = ((uintptr_t)(uint32_t)sp.offset << 8 ^ sp.origin) << 1 | 1;
    unsigned visits = 0;
    TABLE_FOREACH_MATCH(slot, &explorer->visits, path->address) {
        if (slot->number == mark || ++visits == MAX_VISITS)
            return false;
    }
    table_add(&explorer->visits, path->address)->number = mark;
    return true;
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
    struct value *sp = &path->emulator.registers[arch->sp];
    if (callee.returning == RETURNS_NEVER)
        return STEP_ENDED;
    struct instruction next;
    if (!read_instruction(&explorer->reader, path->address, &next))
        return STEP_ENDED;
    /* JIT compilers mark return addresses with no-ops. */
    next.padding &= !explorer->reader.code->is_captured || next.flow != FLOW_NEXT;
    if (next.padding && !path->function.size && pads_to_prologue(&explorer->reader, path->address))
        return STEP_ENDED;
    if ((callee.returning != RETURNS_SURELY || next.padding) && !note_call_depth(path, *sp))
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
    emulator_forget(&path->emulator, callee.clobbered);
    *sp = value_plus(*sp, callee.popped);
    return STEP_CONTINUED;
}

/* Whether the instructions just run are an epilogue, rather than the clearing of arguments. */
static bool has_left_frame(const struct path *path, const struct arch *arch)
{
    if (!arch->pushed_by_call)
        return path->released && path->emulator.registers[arch->link_register].loads;
    return path->restored || (path->released + arch->word_size) % USUAL_ALIGNMENT == 0;
}

/* No function leaves with a value of its own making in a preserved register. */
static bool has_changed_preserved(const struct path *path, const struct arch *arch)
{
    for (unsigned number = 0; number < EMULATOR_REGISTERS; number++) {
        struct value value = path->emulator.registers[number];
        if (arch->callee_saved & REGISTER_BIT(number) && number != arch->sp &&
            (value.origin >= EMULATOR_REGISTERS || value.offset))
            return true;
    }
    return false;
}

static void jump(struct explorer *explorer, uint64_t target, bool conditional)
{
    const struct arch *arch = arch_of(explorer);
    const struct path *from = &explorer->path;
    struct code_function function = from->function;
    bool far = false;
    if (!function_holds(arch, function, target)) {
        function = function_around(explorer->reader.code, target);
        far = from->function.size || target - from->address + NEAR > 2 * (uint64_t)NEAR;
    }
    bool leaves_cold = from->is_cold && target > from->address;
    bool cold = far && !leaves_cold && (conditional || !has_left_frame(from, arch));
    unsigned doubt = explorer->reader.code->is_captured && !conditional ? DOUBT_JUMP : 0;
    struct path *path = add_waiting(explorer, from, cold ? DOUBT_COLD : doubt);
    path->address = target;
    path->function = function;
    path->conditional_count = 0;
    path->released = 0;
    path->restored = false;
    if (far)
        path->is_cold = cold && !function.size && target < from->address;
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

static void depart(const struct path *path, const struct arch *arch, struct departure *departure)
{
    struct value sp = path->emulator.registers[arch->sp];
    if (arch->pushed_by_call)
        *departure = (struct departure){.cfa = value_plus(sp, arch->word_size),
                                        .return_address = emulator_load(&path->emulator, sp)};
    else
        *departure = (struct departure){
            .cfa = sp, .return_address = path->emulator.registers[arch->link_register]};
}

static void execute(struct explorer *explorer, uint64_t address)
{
    const struct arch *arch = arch_of(explorer);
    struct path *path = &explorer->path;
    struct value before = path->emulator.registers[arch->sp];
    emulator_execute(&path->emulator, arch, address, &explorer->instruction);
    struct value after = path->emulator.registers[arch->sp];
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
    if (instruction->flow == FLOW_RETURN)
        depart(path, arch, departure);
    execute(explorer, address);
    struct value sp = path->emulator.registers[arch->sp];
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
        if (follow_first_case(explorer, address) || !has_left_frame(path, arch) ||
            has_changed_preserved(path, arch))
            return STEP_SWITCHED;
        path->doubt += DOUBT_TAIL_CALL;
        __attribute__((fallthrough));
    case FLOW_JUMP_AWAY:
        depart(path, arch, departure);
        return STEP_DEPARTED;
    case FLOW_RETURN:
        departure->is_return = true;
        departure->return_address = path->emulator.registers[instruction->return_register];
        if (arch->pushed_by_call)
            departure->popped = value_minus(sp, departure->cfa);
        else
            departure->cfa = sp;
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
            emulator_forget(&path->emulator, written);
        }
        return STEP_CONTINUED;
    }
    if (path->skipped_stack_change) {
        path->skipped_branch = true;
        return STEP_CONTINUED;
    }
    if (instruction->flow == FLOW_JUMP) {
        emulator_forget(&path->emulator, written);
        jump(explorer, instruction->target, true);
        path->released = 0;
        path->restored = false;
        return STEP_CONTINUED;
    }
    explorer_add(explorer, path);
    return perform(explorer, address, departure);
}

static enum step_result step_instruction(struct explorer *explorer, struct departure *departure)
{
    struct path *path = &explorer->path;
    struct instruction *instruction = &explorer->instruction;
    uint64_t address = path->address;
    if (!read_instruction(&explorer->reader, address, instruction)) {
        explorer->incomplete = true;
        return STEP_ENDED;
    }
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

enum step_result explorer_step(struct explorer *explorer, struct departure *departure)
{
    enum step_result result =
        explorer->path.in_call ? finish_call(explorer) : step_instruction(explorer, departure);
    explorer->has_path = result == STEP_CONTINUED;
    return result;
}

bool path_is_settled(const struct path *path, const struct arch *arch)
{
    return !path->in_call && !path->conditional_count && !path->skipped_stack_change &&
           !path->is_cold && !path->released && !path->restored &&
           (!path->function.size || function_holds(arch, path->function, path->address));
}

void explorer_join(struct explorer *explorer, const struct path *onward)
{
    const struct path *path = &explorer->path;
    struct path joined = *onward;
    joined.has_branched |= path->has_branched;
    joined.call_sp = path->call_sp;
    joined.emulator = path->emulator;
    emulator_append(&joined.emulator, arch_of(explorer), &onward->emulator);
    if (note_call_depth(&joined, emulator_translate(&path->emulator, onward->call_sp)))
        add_waiting(explorer, &joined, path->doubt);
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
