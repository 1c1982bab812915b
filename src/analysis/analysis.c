#include "analysis/analysis.h"

#include "analysis/frames.h"

enum {
    FUNCTION_BUDGET = 20000,
    LONGEST_STUB = 64,
};

/* Runs a stub from its start up to `address`, or up to the jump by which it leaves. */
static bool run_stub(const struct code_view *code, uint64_t start, uint64_t address,
                     struct emulator *emulator)
{
    struct code_reader reader = {.code = code};
    struct instruction instruction;
    for (uint64_t at = start; at < address && at - start < LONGEST_STUB; at += instruction.length) {
        if (!read_instruction(&reader, at, &instruction))
            return false;
        emulator_execute(emulator, code->arch, at, &instruction);
        if (address == UINT64_MAX && !falls_through(&instruction))
            break;
    }
    return true;
}

/* The code that lazy entries share: they may have pushed a word before they jump to it. */
static bool plt_header_row(const struct code_view *code, uint64_t start, uint64_t address,
                           struct row *row)
{
    const struct arch *arch = code->arch;
    struct emulator emulator;
    emulator_begin(&emulator);
    if (arch->plt_pushes) {
        /* The resolver takes two words, so what the header does not push is already there. */
        run_stub(code, start, UINT64_MAX, &emulator);
        int64_t pushed = -(int64_t)emulator.registers[arch->sp].offset;
        emulator_begin(&emulator);
        emulator.registers[arch->sp] =
            value_plus(value_of(arch->sp), pushed - 2 * (int64_t)arch->word_size);
    }
    return run_stub(code, start, address, &emulator) && row_since_entry(&emulator, arch, row);
}

struct region plt_around(const struct code_view *code, uint64_t address)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct region plt = code->section(code, sections[i]);
        if (region_from(plt, without_mode(code->arch, address)).size)
            return plt;
    }
    return (struct region){0};
}

static bool stub_row(const struct code_view *code, uint64_t address, struct row *row)
{
    const struct arch *arch = code->arch;
    uint64_t plain = without_mode(arch, address);
    struct region plt = plt_around(code, address);
    if (!plt.size)
        return false;
    struct stub stub;
    if (!arch->read_stub(plt, 0, plain, &stub))
        return plain - plt.address < LONGEST_STUB &&
               plt_header_row(code, plt.address | (address & arch->mode_bit), address, row);
    struct emulator emulator;
    emulator_begin(&emulator);
    return (!arch->plt_pushes || run_stub(code, stub.start, address, &emulator)) &&
           row_since_entry(&emulator, arch, row);
}

/* A function's cold part has a symbol of its own, but is entered with the frame already built. */
static bool has_entry(struct code_function function)
{
    return function.size && !(function.name && strstr(function.name, ".cold"));
}

static bool frame_from_entry(const struct code_view *code, struct code_function function,
                             struct goal goal, struct finding *finding)
{
    if (!function.size)
        return frame_from_unknown_prologue(code, goal, finding);
    return has_entry(function) &&
           frame_from_prologue(code, function.start, goal,
                               goal.is_near_entry ? EDGE_BUDGET : FUNCTION_BUDGET, finding);
}

static bool has_switched_stacks(const struct code_view *code, struct code_function function,
                                struct goal goal)
{
    struct route route;
    bool found = function.size ? has_entry(function) &&
                                     find_path(code, function.start, goal, FUNCTION_BUDGET, &route)
                               : find_path_from_called(code, goal, &route);
    return found && route.emulator.has_loaded_sp;
}

static enum analysis_result adopt(const struct arch *arch, const struct finding *finding,
                                  struct row *row)
{
    *row = finding->row;
    return row->cfa.base == arch->sp ? ANALYSIS_ROW : ANALYSIS_FRAME_POINTER;
}

enum analysis_result analyse_frame(const struct code_view *code, uint64_t address, bool is_return,
                                   struct row *row)
{
    const struct arch *arch = code->arch;
    if (code->maker == MAKER_LUAJIT && arch->trace_row && arch->trace_row(code, address, row))
        return ANALYSIS_ROW;
    if (!is_return && stub_row(code, address, row))
        return ANALYSIS_STUB;
    if (analyse_outermost(code, address, is_return))
        return ANALYSIS_OUTERMOST;

    struct code_function function = function_around(code, without_mode(arch, address) - is_return);
    struct goal goal = {.address = address, .is_return = is_return};
    struct finding before;
    struct finding after;
    bool leaves = frame_from_epilogue(code, &goal, &after);
    if (!leaves && is_clone_child(code, address))
        return ANALYSIS_OUTERMOST;
    bool is_trusted =
        leaves && after.doubt % DOUBT_COLD < (function.size ? DOUBT_TAIL_CALL : DOUBT_PADDED_CALL);
    if (is_trusted && !after.yet_to_save)
        return adopt(arch, &after, row);
    /* Stubs and data lie among JIT functions, so a search for an entry is slow and misled. */
    if (code->is_captured && !function.size)
        return leaves ? adopt(arch, &after, row) : ANALYSIS_FAILED;
    goal.is_near_entry = is_trusted;
    if (frame_from_entry(code, function, goal, &before) &&
        (!leaves || before.doubt < MAX(after.doubt, DOUBT_TAIL_CALL)))
        return adopt(arch, &before, row);
    if (leaves)
        return adopt(arch, &after, row);
    if (has_switched_stacks(code, function, goal))
        return ANALYSIS_OTHER_STACK;
    if (!is_return && is_past_epilogue(code, address)) {
        entry_row(arch, row);
        return ANALYSIS_ROW;
    }
    if ((is_return || goal.is_case) && !function.size &&
        frame_from_far_prologue(code, goal, &before))
        return adopt(arch, &before, row);
    return ANALYSIS_FAILED;
}

static bool is_certain(const struct finding *finding)
{
    for (unsigned number = 0; number < EMULATOR_REGISTERS; number++) {
        if (finding->row.registers[number].kind == RULE_UNDEFINED)
            return false;
    }
    return !finding->doubt;
}

/* Whether a straight run from `address` ends in a jump to another function. */
static bool runs_into_tail_call(const struct code_view *code, uint64_t address)
{
    struct code_function function = function_around(code, address);
    struct code_reader reader = {.code = code};
    struct instruction instruction;
    for (int i = 0; i < EDGE_BUDGET && read_instruction(&reader, address, &instruction); i++) {
        if (instruction.flow == FLOW_JUMP_INDIRECT && !instruction.conditional)
            return is_past_epilogue(code, address);
        if (instruction.flow != FLOW_NEXT)
            return instruction.flow == FLOW_JUMP && !instruction.conditional &&
                   !function_holds(code->arch, function, instruction.target);
        address += instruction.length;
    }
    return false;
}

bool analyse_frame_edge(const struct code_view *code, uint64_t entry, uint64_t address,
                        struct row *row)
{
    struct goal goal = {.address = address, .is_near_exit = true};
    struct finding finding;
    if (!(frame_from_prologue(code, entry, goal, EDGE_BUDGET, &finding) && is_certain(&finding)) &&
        !(frame_from_epilogue(code, &goal, &finding) && is_certain(&finding)))
        return runs_into_tail_call(code, address) &&
               analyse_frame(code, address, false, row) == ANALYSIS_ROW;
    *row = finding.row;
    return true;
}

bool analyse_frame_from(const struct code_view *code, uint64_t return_address, uint8_t base,
                        struct row *row)
{
    const struct arch *arch = code->arch;
    struct code_function function = function_around(code, without_mode(arch, return_address) - 1);
    struct goal goal = {.address = return_address, .is_return = true, .shuns_fp = base == arch->sp};
    struct finding finding;
    if (!frame_from_entry(code, function, goal, &finding) ||
        (finding.row.cfa.base == arch->sp) != (base == arch->sp))
        return false;
    *row = finding.row;
    return true;
}

register_set analyse_restored_registers(const struct code_view *code, uint64_t address)
{
    struct finding finding;
    if (frame_from_epilogue(code, &(struct goal){.address = address}, &finding))
        return finding.unchanged;
    /* At an indirect tail call nothing lies ahead, but the way there shows the pops. */
    register_set restored = 0;
    if (analyse_frame(code, address, false, &finding.row) == ANALYSIS_ROW) {
        for (unsigned number = 0; number < EMULATOR_REGISTERS; number++) {
            if (finding.row.registers[number].kind == RULE_SAME)
                restored |= REGISTER_BIT(number);
        }
    }
    return restored;
}
