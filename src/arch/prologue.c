/* Reads a frame from its function's entry up to an instruction. */
#include "arch/frames.h"

enum {
    SEARCH_DISTANCE = 8 << 10, /* how far back an unknown entry is looked for */
    PROLOGUE_SIZE = 64,
    MAX_CANDIDATES = 24,
    CANDIDATE_BUDGET = 3000,
    LONGEST_INSTRUCTION = 15,
    USUAL_ALIGNMENT = 16,
};

/* A register from which `address` is at a known distance, or NO_REGISTER. */
static uint8_t base_for(const struct machine *machine, const struct arch *arch,
                        struct value address)
{
    /* A frame record is right on every path, and sp only on those with the same allocas. */
    struct value fp = machine->registers[arch->fp];
    if (values_related(fp, address) && values_equal(machine_load(machine, fp), value_of(arch->fp)))
        return arch->fp;
    if (values_related(machine->registers[arch->sp], address))
        return arch->sp;
    uint8_t base = NO_REGISTER;
    for (uint8_t number = 0; number < (uint8_t)MACHINE_REGISTERS; number++) {
        if (values_related(machine->registers[number], address) &&
            (base == NO_REGISTER || number == arch->fp))
            base = number;
    }
    return base;
}

static bool rule_for_slot(const struct machine *machine, const struct arch *arch,
                          struct value address, struct rule *rule)
{
    uint8_t base = base_for(machine, arch, address);
    if (base == NO_REGISTER)
        return false;
    *rule = (struct rule){
        .kind = RULE_AT_REGISTER,
        .base = base,
        .offset = value_minus(address, machine->registers[base]),
    };
    return true;
}

static bool find_cfa(const struct machine *machine, const struct arch *arch, struct row *row)
{
    struct value cfa = entry_cfa(arch);
    if (rule_for_slot(machine, arch, cfa, &row->cfa)) {
        row->cfa.kind = RULE_REGISTER;
        return row->cfa.base != arch->sp || row->cfa.offset >= 0;
    }
    for (unsigned i = 0; i < machine->slot_count; i++) {
        const struct slot *slot = &machine->slots[i];
        if (values_related(slot->content, cfa) &&
            rule_for_slot(machine, arch, slot->address, &row->cfa)) {
            row->cfa_addend = value_minus(cfa, slot->content);
            return true;
        }
    }
    return false;
}

/* Where register `number` of the caller, whose value is `wanted`, is to be found. */
static struct rule find_saved(const struct machine *machine, const struct arch *arch,
                              uint8_t number, struct value wanted)
{
    /* A slot comes first, since other paths may have changed the register. */
    struct value cfa = entry_cfa(arch);
    struct rule rule = {.kind = RULE_UNDEFINED};
    for (unsigned i = 0; i < machine->slot_count; i++) {
        const struct slot *slot = &machine->slots[i];
        if (!values_equal(slot->content, wanted))
            continue;
        if (values_related(slot->address, cfa))
            return (struct rule){.kind = RULE_AT_CFA, .offset = value_minus(slot->address, cfa)};
        if (rule_for_slot(machine, arch, slot->address, &rule))
            return rule;
    }
    if (values_equal(machine->registers[number], wanted))
        return (struct rule){.kind = RULE_SAME};
    for (uint8_t other = 0; other < (uint8_t)MACHINE_REGISTERS; other++) {
        if (values_equal(machine->registers[other], wanted))
            return (struct rule){.kind = RULE_REGISTER, .base = other};
    }
    return rule;
}

static struct rule find_return_address(const struct machine *machine, const struct arch *arch,
                                       const struct row *row)
{
    if (arch->link_register != NO_REGISTER)
        return find_saved(machine, arch, arch->link_register, value_of(arch->link_register));
    struct value pushed = value_loaded_from(value_of(arch->sp));
    bool popped = row->cfa.kind == RULE_REGISTER && row->cfa.base == arch->sp &&
                  row->cfa.offset < arch->word_size;
    if (popped || !values_equal(machine_load(machine, value_of(arch->sp)), pushed))
        return find_saved(machine, arch, arch->pc, pushed);
    return (struct rule){.kind = RULE_AT_CFA, .offset = -arch->word_size};
}

bool row_since_entry(const struct machine *machine, const struct arch *arch, struct row *row)
{
    *row = (struct row){.return_column = return_column(arch)};
    if (!find_cfa(machine, arch, row))
        return false;
    for (uint8_t number = 0; number < (uint8_t)MACHINE_REGISTERS; number++) {
        if (number != arch->sp && arch->callee_saved & REGISTER_BIT(number))
            row->registers[number] = find_saved(machine, arch, number, value_of(number));
    }
    row->registers[row->return_column] = find_return_address(machine, arch, row);
    return row->registers[row->return_column].kind != RULE_UNDEFINED;
}

/* The search for a path from a function's entry to one of its instructions. */
struct approach {
    struct explorer explorer;
    struct code_function function;
    /* Jump tables are not read. Instead, code that no jump reaches counts as the switch's cases. */
    ARRAY(uint64_t) unreached;
    bool has_switch;
    struct path at_switch;
};

static void note_dead_end(struct approach *approach, enum step_result result)
{
    const struct path *path = &approach->explorer.path;
    const struct arch *arch = approach->explorer.reader.code->arch;
    if (arch->switch_target || !function_holds(arch, approach->function, path->address))
        return;
    array_push(&approach->unreached, path->address);
    /* The other indirect jumps, those without a frame, may be tail calls. */
    bool frameless = values_equal(path->machine.registers[arch->sp], value_of(arch->sp));
    if (result == STEP_SWITCHED && !(approach->has_switch && frameless)) {
        approach->has_switch = true;
        approach->at_switch = *path;
        approach->at_switch.doubt += DOUBT_SWITCH;
    }
}

static const struct path *next_path(struct approach *approach)
{
    struct explorer *explorer = &approach->explorer;
    const struct path *path;
    while (!(path = explorer_next(explorer)) && explorer->budget && approach->has_switch &&
           approach->unreached.count) {
        uint64_t address = approach->unreached.items[--approach->unreached.count];
        struct instruction instruction;
        while (function_holds(explorer->reader.code->arch, approach->function, address) &&
               read_instruction(&explorer->reader, address, &instruction) && instruction.padding)
            address += instruction.length;
        approach->at_switch.address = address;
        if (!explorer_has_visited(explorer, address))
            explorer_add(explorer, &approach->at_switch);
    }
    return path;
}

/* The path, valid until the approach is freed, or NULL. */
static struct path *approach_address(struct approach *approach, uint64_t address, bool is_return)
{
    struct explorer *explorer = &approach->explorer;
    const struct arch *arch = explorer->reader.code->arch;
    approach->function = explorer->path.function;
    for (const struct path *path; (path = next_path(approach));) {
        if (path->address == address && path->in_call == is_return &&
            path_fits_frame(path, arch, entry_cfa(arch)))
            return &explorer->path;
        if (approach->function.size && !path->in_call &&
            !function_holds(arch, approach->function, path->address)) {
            explorer->has_path = false;
            continue;
        }
        struct departure departure;
        enum step_result result = explorer_step(explorer, &departure);
        if (result != STEP_CONTINUED)
            note_dead_end(approach, result);
    }
    return NULL;
}

static bool find_path(const struct code_view *code, uint64_t start, uint64_t address,
                      bool is_return, unsigned budget, struct path *path)
{
    struct approach approach = {.has_switch = false};
    explorer_begin(&approach.explorer, code, start, false, budget);
    const struct path *found = approach_address(&approach, address, is_return);
    if (found)
        *path = *found;
    array_free(&approach.unreached);
    explorer_free(&approach.explorer);
    return found != NULL;
}

static bool describe_path(struct path *path, const struct arch *arch, struct finding *finding)
{
    if (path->in_call)
        machine_forget(&path->machine, ~(arch->callee_saved | REGISTER_BIT(arch->sp)) |
                                           REGISTER_BIT(return_column(arch)));
    finding->doubt = path->doubt;
    finding->yet_to_save = 0;
    return row_since_entry(&path->machine, arch, &finding->row);
}

bool frame_from_prologue(const struct code_view *code, uint64_t start, uint64_t address,
                         bool is_return, unsigned budget, struct finding *finding)
{
    struct path path;
    return find_path(code, start, address, is_return, budget, &path) &&
           describe_path(&path, code->arch, finding);
}

static bool grows_stack(const struct instruction *instruction, const struct arch *arch)
{
    for (size_t i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == EFFECT_MOVE && effect->subject == arch->sp &&
            effect->base == arch->sp && effect->offset < 0)
            return !instruction->conditional;
    }
    return false;
}

/*
 * Whether a path began where its function had no frame yet. Had it begun later, the link register
 * would not be saved; or, where calls push, the stack would seem misaligned at a call.
 */
static bool began_without_frame(const struct path *path, const struct arch *arch)
{
    if (arch->link_register != NO_REGISTER)
        return find_saved(&path->machine, arch, arch->link_register, value_of(arch->link_register))
                   .kind == RULE_AT_CFA;
    struct value sp = path->in_call ? path->machine.registers[arch->sp] : path->call_sp;
    struct value cfa = entry_cfa(arch);
    return values_related(sp, cfa) && value_minus(cfa, sp) % USUAL_ALIGNMENT == 0;
}

/* Whether code at `start` runs into `later` without a branch or a call. */
static bool runs_into(struct code_reader *reader, uint64_t start, uint64_t later)
{
    struct instruction instruction;
    while (start < later && read_instruction(reader, start, &instruction) &&
           falls_through(&instruction) && !is_call(&instruction))
        start += instruction.length;
    return start == later;
}

/*
 * Bytes in the middle of an instruction can look like a push. Decoding soon falls into step, so
 * a true instruction is one that most decodings from further back arrive at.
 */
static bool starts_instruction(struct code_reader *reader, uint64_t address)
{
    unsigned step = reader->code->arch->code_alignment;
    int votes = 0;
    for (unsigned i = 0; i < 5; i++) {
        uint64_t at = address - PROLOGUE_SIZE - (uint64_t)i * step;
        struct instruction instruction;
        while (at < address)
            at += read_instruction(reader, at, &instruction) ? instruction.length : step;
        votes += at == address ? 1 : -1;
    }
    return votes > 0;
}

static bool begins_frame(struct code_reader *reader, uint64_t address)
{
    struct instruction instruction;
    return read_instruction(reader, address, &instruction) &&
           grows_stack(&instruction, reader->code->arch) && starts_instruction(reader, address);
}

/* The first instruction that grows the stack in the straight run of code that holds `start`. */
static uint64_t first_of_prologue(struct code_reader *reader, uint64_t start)
{
    unsigned step = reader->code->arch->code_alignment;
    for (uint64_t earlier = start - step; start - earlier < PROLOGUE_SIZE; earlier -= step) {
        if (begins_frame(reader, earlier) && runs_into(reader, earlier, start))
            start = earlier;
    }
    return start;
}

bool frame_from_unknown_prologue(const struct code_view *code, uint64_t address, bool is_return,
                                 struct finding *finding)
{
    struct code_reader reader = {.code = code};
    unsigned step = code->arch->code_alignment;
    unsigned candidates = 0;
    for (uint64_t start = address - step;
         address - start < SEARCH_DISTANCE && candidates < MAX_CANDIDATES; start -= step) {
        if (!begins_frame(&reader, start))
            continue;
        candidates++;
        start = first_of_prologue(&reader, start);
        struct path path;
        if (find_path(code, start, address, is_return, CANDIDATE_BUDGET, &path) &&
            path.doubt < DOUBT_COLD && began_without_frame(&path, code->arch))
            return describe_path(&path, code->arch, finding);
    }
    return false;
}
