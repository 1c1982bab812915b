/* Reads a frame from its function's entry up to an instruction. */
#include "analysis/callee.h"
#include "analysis/frames.h"

enum {
    LARGEST_FUNCTION = 64 << 10, /* where its size is not known */
};

/* The search for a path from a function's entry to one of its instructions. */
struct approach {
    struct explorer explorer;
    struct goal goal;
    struct code_function function;
    struct code_function cases; /* where they may lie */
    bool has_passed_goal;       /* the function has code on both sides of it */
    /* Most jump tables are not read. Instead, code that no jump reaches counts as the cases. */
    ARRAY(uint64_t) unreached;
    bool has_switch;
    struct path at_switch;
};

static void note_dead_end(struct approach *approach, enum step_result result)
{
    const struct path *path = &approach->explorer.path;
    const struct arch *arch = approach->explorer.reader.code->arch;
    /* Where switches keep their tables in the code, what follows a jump may be data. */
    if (!arch->switch_target && function_holds(arch, approach->cases, path->address))
        array_push(&approach->unreached, path->address);
    /* An indirect jump without a frame may be a tail call. */
    bool frameless = values_equal(path->trail.sp, value_of(arch->sp));
    if (result == STEP_SWITCHED && !(approach->has_switch && frameless)) {
        approach->has_switch = true;
        approach->at_switch = *path;
        approach->at_switch.doubt += DOUBT_SWITCH;
    }
}

static void add_case(struct approach *approach, uint64_t address)
{
    struct explorer *explorer = &approach->explorer;
    struct instruction instruction;
    while (function_holds(explorer->reader.code->arch, approach->cases, address) &&
           read_instruction(&explorer->reader, address, &instruction) && instruction.padding)
        address += instruction.length;
    approach->at_switch.address = address;
    if (!explorer_has_visited(explorer, address))
        explorer_add(explorer, &approach->at_switch);
}

static const struct path *next_path(struct approach *approach)
{
    struct explorer *explorer = &approach->explorer;
    const struct path *path;
    while (!(path = explorer_next(explorer)) && explorer->budget && approach->has_switch &&
           approach->unreached.count)
        add_case(approach, approach->unreached.items[--approach->unreached.count]);
    return path;
}

/* A step must not pass the goal or leave the function. */
static uint64_t next_stop(const struct approach *approach)
{
    if (approach->explorer.path.address < approach->goal.address)
        return approach->goal.address;
    return approach->function.size ? approach->function.start + approach->function.size : NO_LIMIT;
}

/* The path, valid until the approach is freed, or NULL. */
static const struct path *approach_goal(struct approach *approach)
{
    struct explorer *explorer = &approach->explorer;
    const struct arch *arch = explorer->reader.code->arch;
    struct goal goal = approach->goal;
    for (const struct path *path; (path = next_path(approach));) {
        if (path->address == goal.address && path->in_call == goal.is_return &&
            path_fits_frame(path, arch, entry_cfa(arch)))
            return path;
        if (approach->function.size && !path->in_call &&
            !function_holds(arch, approach->function, path->address)) {
            explorer->has_path = false;
            continue;
        }
        approach->has_passed_goal |= path->address - goal.address < LARGEST_FUNCTION;
        struct departure departure;
        enum step_result result = explorer_step(explorer, next_stop(approach), &departure);
        if (result != STEP_CONTINUED)
            note_dead_end(approach, result);
    }
    if (!approach->has_switch || !goal.is_case ||
        !(approach->cases.size || approach->has_passed_goal))
        return NULL;
    approach->at_switch.address = goal.address;
    approach->at_switch.in_call = goal.is_return;
    return &approach->at_switch;
}

bool find_path(const struct code_view *code, uint64_t start, struct goal goal, unsigned budget,
               struct route *route)
{
    struct approach approach = {.goal = goal};
    explorer_begin(&approach.explorer, code, start, false, budget);
    approach.cases = approach.function = approach.explorer.path.function;
    if (goal.is_in_function)
        approach.cases =
            (struct code_function){.start = start, .size = goal.address - start + !goal.is_return};
    const struct path *found = approach_goal(&approach);
    if (found) {
        explorer_trace(&approach.explorer, found, route);
        if (goal.shuns_fp)
            emulator_forget(&route->emulator, REGISTER_BIT(code->arch->fp));
    }
    array_free(&approach.unreached);
    explorer_free(&approach.explorer);
    return found != NULL;
}

bool describe_route(const struct route *route, const struct code_view *code,
                    struct finding *finding)
{
    const struct path *path = &route->path;
    struct emulator emulator = route->emulator;
    if (path->in_call)
        emulator_forget(&emulator, describe_callee(code, path->callee, 0).clobbered);
    finding->doubt = path->doubt;
    finding->yet_to_save = finding->unchanged = 0;
    return row_since_entry(&emulator, code->arch, &finding->row);
}

bool frame_from_prologue(const struct code_view *code, uint64_t start, struct goal goal,
                         unsigned budget, struct finding *finding)
{
    struct route route;
    return find_path(code, start, goal, budget, &route) && describe_route(&route, code, finding);
}
