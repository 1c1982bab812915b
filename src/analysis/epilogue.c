/* Reads a frame forwards: from an instruction to where its function returns. */
#include "analysis/frames.h"

#include "analysis/analysis.h"
#include "analysis/callee.h"
#include "arch/fixed_rows.h"

enum {
    BUDGET = 16000,
    LEAF_LENGTH = 3, /* instructions */
};

static bool cfa_rule(struct value cfa, struct row *row)
{
    if (cfa.origin >= EMULATOR_REGISTERS || cfa.loads > 1)
        return false;
    row->cfa.base = cfa.origin;
    row->cfa.kind = cfa.loads ? RULE_AT_REGISTER : RULE_REGISTER;
    row->cfa.offset = cfa.loads ? cfa.steps[0] : cfa.offset;
    row->cfa_addend = cfa.loads ? cfa.offset : 0;
    return true;
}

static struct rule rule_for(struct value value, uint8_t number, struct value cfa)
{
    if (values_equal(value, value_of(number)))
        return (struct rule){.kind = RULE_SAME};
    if (value.origin >= EMULATOR_REGISTERS || value.offset)
        return (struct rule){.kind = RULE_UNDEFINED};
    if (!value.loads)
        return (struct rule){.kind = RULE_REGISTER, .base = value.origin};
    struct value slot = value_source(value);
    if (values_related(slot, cfa))
        return (struct rule){.kind = RULE_AT_CFA, .offset = value_minus(slot, cfa)};
    if (slot.loads)
        return (struct rule){.kind = RULE_UNDEFINED};
    return (struct rule){.kind = RULE_AT_REGISTER, .base = slot.origin, .offset = slot.offset};
}

/* Turns down longjmp and its like, which leave by way of some other frame. */
static bool is_plain_return(const struct arch *arch, const struct row *row)
{
    const struct rule *rule = &row->registers[row->return_column];
    if (row->cfa.kind == RULE_REGISTER && row->cfa.base == arch->sp && row->cfa.offset < 0)
        return false;
    if (row->cfa.kind == RULE_AT_REGISTER && row->cfa.base != arch->sp &&
        !(arch->callee_saved & REGISTER_BIT(row->cfa.base)))
        return false;
    if (rule->kind == RULE_AT_CFA)
        return arch->pushed_by_call ? rule->offset == -arch->word_size : rule->offset < 0;
    if (rule->kind == RULE_AT_REGISTER)
        return !arch->pushed_by_call &&
               (rule->base == arch->sp || arch->callee_saved & REGISTER_BIT(rule->base));
    return rule->kind != RULE_UNDEFINED;
}

static struct value return_address_at(const struct emulator *emulator, const struct arch *arch,
                                      const struct instruction *last)
{
    if (last->flow == FLOW_RETURN)
        return emulator->registers[last->return_register];
    return arch->pushed_by_call ? emulator_load(emulator, emulator->registers[arch->sp])
                                : emulator->registers[arch->link_register];
}

/* The path has just left its function. Fills in the route too. */
static bool row_at_departure(struct explorer *explorer, struct value cfa, struct route *route,
                             struct row *row)
{
    const struct arch *arch = explorer->reader.code->arch;
    *row = (struct row){.return_column = arch->return_column};
    if (!path_fits_frame(&explorer->path, arch, cfa) || !cfa_rule(cfa, row))
        return false;
    explorer_trace(explorer, &explorer->path, route);
    for (uint8_t number = 0; number < (uint8_t)EMULATOR_REGISTERS; number++) {
        if (number != arch->sp && arch->callee_saved & REGISTER_BIT(number))
            row->registers[number] = rule_for(route->emulator.registers[number], number, cfa);
    }
    row->registers[row->return_column] = rule_for(
        return_address_at(&route->emulator, arch, &explorer->instruction), row->return_column, cfa);
    return is_plain_return(arch, row);
}

/* The path has just taken an indirect jump. Such code preserves no register but fp. */
static bool row_at_known_jump(struct explorer *explorer, struct row *row)
{
    const struct code_view *code = explorer->reader.code;
    const struct arch *arch = code->arch;
    const struct path *path = &explorer->path;
    if (!arch->caller_at_jump || path->in_call || explorer->instruction.flow != FLOW_JUMP_INDIRECT)
        return false;
    struct route route;
    explorer_trace(explorer, path, &route);
    struct caller_values caller;
    if (!arch->caller_at_jump(code, path->address - explorer->instruction.length, &route.emulator,
                              &caller))
        return false;
    frame_record_row(arch, row);
    row->registers[arch->fp] = rule_for(caller.fp, arch->fp, caller.sp);
    row->registers[row->return_column] = rule_for(caller.pc, row->return_column, caller.sp);
    /* Only a throw takes sp from anywhere but the frame record. */
    return (!caller.sp.loads || caller.sp.origin == arch->fp) &&
           path_fits_frame(path, arch, caller.sp) && cfa_rule(caller.sp, row) &&
           row->registers[row->return_column].kind != RULE_UNDEFINED;
}

static void note_registers(const struct route *route, const struct arch *arch,
                           struct finding *finding)
{
    const struct emulator *emulator = &route->emulator;
    finding->yet_to_save = finding->unchanged = 0;
    for (unsigned i = 0; i < emulator->slot_count && finding->row.cfa.base != arch->sp; i++) {
        const struct slot *slot = &emulator->slots[i];
        if (slot->content.origin < EMULATOR_REGISTERS &&
            values_equal(slot->content, value_of(slot->content.origin)) &&
            values_related(slot->address, value_of(arch->sp)))
            finding->yet_to_save |= REGISTER_BIT(slot->content.origin);
    }
    /* Other registers are pushed as arguments, save the one that holds a realigned CFA. */
    if (finding->row.cfa.kind != RULE_AT_REGISTER)
        finding->yet_to_save &= arch->callee_saved | REGISTER_BIT(arch->return_column);
    for (uint8_t number = 0; number < (uint8_t)EMULATOR_REGISTERS; number++) {
        if (values_equal(emulator->registers[number], value_of(number)))
            finding->unchanged |= REGISTER_BIT(number);
    }
    if (route->path.has_branched)
        finding->unchanged &= arch->callee_saved;
}

/*
 * The addresses of a long function share the way to its end. A path that has run STRETCH
 * instructions and falls into a new stretch of code joins the path from there to the last step,
 * which is found once. Only shortcuts ahead of a search's start are taken, so none depends on
 * itself or on who asked.
 */
struct shortcut {
    bool exists;
    struct route route;
};

struct search {
    struct goal *goal;
    struct shortcut *making; /* NULL unless that is what the search is for */
    uint64_t missing;        /* it stopped for want of the shortcut from this address */
};

/* After a step that the path goes on from. */
static void try_shortcut(struct explorer *explorer, struct search *search)
{
    const struct code_view *code = explorer->reader.code;
    const struct path *path = &explorer->path;
    if (path->length < STRETCH || !code->callees ||
        path->address % STRETCH >= explorer->instruction.length ||
        path->address <= search->goal->address || !path_is_settled(path, code->arch))
        return;
    const struct shortcut *shortcut =
        callee_cache_get(code->callees, &code->callees->shortcuts, path->address);
    if (!shortcut)
        search->missing = path->address;
    else if (shortcut->exists)
        explorer_join(explorer, &shortcut->route);
}

static bool search_for_exit(const struct code_view *code, struct search *search,
                            struct finding *finding)
{
    const struct arch *arch = code->arch;
    struct goal *goal = search->goal;
    struct explorer explorer;
    explorer_begin(&explorer, code, goal->address, goal->is_return,
                   goal->is_near_exit ? EDGE_BUDGET : BUDGET);
    bool found = false;
    bool is_settled = false;
    bool has_switched = false;
    const struct path *path;
    struct path before = explorer.path; /* the last step, if a shortcut is being made */
    while (!is_settled && !search->missing && (path = explorer_next(&explorer))) {
        struct departure departure;
        struct row row;
        struct route route;
        if (search->making)
            before = *path;
        enum step_result result = explorer_step(&explorer, NO_LIMIT, &departure);
        if (result == STEP_CONTINUED) {
            try_shortcut(&explorer, search);
        } else if (result != STEP_ENDED && code->is_captured &&
                   row_at_known_jump(&explorer, &row)) {
            *finding = (struct finding){.row = row};
            found = is_settled = true;
        } else if (result == STEP_SWITCHED && !has_switched) {
            has_switched = true;
            goal->is_case = values_equal(path->trail.sp, value_of(arch->sp));
        } else if (result == STEP_DEPARTED && (!found || departure.is_return) &&
                   row_at_departure(&explorer, departure.cfa, &route, &row)) {
            finding->row = row;
            finding->doubt = path->doubt;
            note_registers(&route, arch, finding);
            if (search->making)
                explorer_trace(&explorer, &before, &search->making->route);
            found = true;
            /* A runtime also jumps out of frames to throw, and that looks like a tail call. */
            is_settled = departure.is_return || !code->is_captured;
        }
    }
    explorer_free(&explorer);
    return found;
}

/* Without recursion, since each may need the next, up to the end of the function. */
static void make_shortcut(const struct code_view *code, uint64_t address)
{
    struct callee_cache *cache = code->callees;
    ARRAY(uint64_t) wanted = {0};
    array_push(&wanted, address);
    while (wanted.count) {
        struct goal goal = {.address = *array_last(&wanted)};
        struct shortcut shortcut;
        struct search search = {.goal = &goal, .making = &shortcut};
        struct finding finding;
        shortcut.exists = search_for_exit(code, &search, &finding);
        if (search.missing) {
            array_push(&wanted, search.missing);
            continue;
        }
        wanted.count--;
        callee_cache_put(cache, &cache->shortcuts, goal.address, &shortcut, sizeof shortcut);
    }
    array_free(&wanted);
}

bool frame_from_epilogue(const struct code_view *code, struct goal *goal, struct finding *finding)
{
    for (;;) {
        struct search search = {.goal = goal};
        bool found = search_for_exit(code, &search, finding);
        if (!search.missing)
            return found;
        make_shortcut(code, search.missing);
    }
}

void entry_row(const struct arch *arch, struct row *row)
{
    struct emulator emulator;
    emulator_begin(&emulator);
    row_since_entry(&emulator, arch, row);
}

bool analyse_leaf_return(const struct code_view *code, uint64_t address, struct row *row)
{
    struct code_reader reader = {.code = code};
    struct instruction instruction;
    for (int i = 0; i < LEAF_LENGTH && read_instruction(&reader, address, &instruction); i++) {
        if (instruction.flow == FLOW_RETURN && !instruction.conditional) {
            entry_row(code->arch, row);
            return instruction.return_register == row->return_column;
        }
        if (instruction.flow != FLOW_NEXT ||
            registers_written(&instruction) & REGISTER_BIT(code->arch->sp))
            break;
        address += instruction.length;
    }
    return false;
}
