/* Recognises the code at the root of a stack, which no CFI need mark as such. */
#include "analysis/analysis.h"
#include "analysis/callee.h"
#include "analysis/frames.h"
#include "analysis/go.h"

enum {
    ROOT_SIZE = 256,  /* of the start-up code at an entry point */
    CHILD_SIZE = 40,  /* of the code that a new thread runs in clone() */
    LONGEST_RUN = 24, /* instructions */
};

#define ANYWHERE UINT64_MAX

static bool is_named_root(const char *name, bool is_return)
{
    static const char *const roots[] = {
        "__start_context",
        "__startcontext",
        "_dl_start_user",
    };
    for (size_t i = 0; name && i < COUNT_OF(roots); i++) {
        if (strcmp(name, roots[i]) == 0)
            return true;
    }
    enum go_role role = go_role_of(name);
    return role == GO_ROOT || (role == GO_CLONE && is_return);
}

/* After these the next function may follow at once. */
static bool may_end_function(const struct code_view *code, const struct instruction *instruction)
{
    return instruction->flow == FLOW_SYSTEM_CALL ||
           (instruction->flow == FLOW_CALL &&
            describe_callee(code, instruction->target, 0).returning == RETURNS_NEVER);
}

/* Whether the straight run of code from the entry point holds the address. */
static bool entry_runs_to(const struct code_view *code, uint64_t address, bool is_return)
{
    struct code_reader reader = {.code = code};
    struct instruction instruction;
    uint64_t next_function = UINT64_MAX;
    uint64_t at = code->entry;
    while (at < address && read_instruction(&reader, at, &instruction)) {
        at += instruction.length;
        if (is_call(&instruction) && is_return && at == address)
            return true;
        if (instruction.flow == FLOW_CALL && instruction.target >= at)
            next_function = MIN(next_function, instruction.target);
        if (!falls_through(&instruction) || at >= next_function ||
            may_end_function(code, &instruction))
            return false;
    }
    return at == address && !is_return;
}

static bool is_at_entry(const struct code_view *code, struct code_function function,
                        uint64_t address, bool is_return)
{
    if (!code->entry || address - code->entry >= ROOT_SIZE)
        return false;
    if (function.size ? function.start != code->entry : !entry_runs_to(code, address, is_return))
        return false;
    /* Old linkers gave libraries an entry point too: whichever function came first. */
    struct finding finding;
    if (frame_from_epilogue(code, &(struct goal){.address = code->entry}, &finding))
        return false;
    /* Start-up code may end in a call, right before a function that does return. */
    return is_return || !frame_from_epilogue(code, &(struct goal){.address = address}, &finding);
}

/* A new thread drops its parent's frame, calls its function through a pointer, and exits. */
static bool is_child_branch(struct code_reader *reader, uint64_t start, uint64_t address)
{
    const struct arch *arch = reader->code->arch;
    struct emulator emulator;
    emulator_begin(&emulator);
    struct instruction instruction;
    bool has_called = false;
    uint64_t at = start;
    for (unsigned i = 0; i < LONGEST_RUN && read_instruction(reader, at, &instruction); i++) {
        emulator_execute(&emulator, arch, at, &instruction);
        at += instruction.length;
        struct value sp = emulator.registers[arch->sp];
        bool is_fresh = values_equal(emulator.registers[arch->fp], value_of(ORIGIN_CONSTANT)) ||
                        (sp.origin == arch->sp && sp.offset > 0);
        bool exits = has_called && instruction.flow == FLOW_CALL_INDIRECT &&
                     arch->vdso_exit_number &&
                     values_equal(emulator.registers[arch->system_call_result],
                                  value_plus(value_of(ORIGIN_CONSTANT), arch->vdso_exit_number));
        if (exits || instruction.flow == FLOW_SYSTEM_CALL)
            return has_called && (address == ANYWHERE || (address >= start && address <= at));
        if (instruction.flow == FLOW_CALL_INDIRECT && is_fresh)
            has_called = true;
        else if (instruction.flow != FLOW_NEXT)
            return false;
    }
    return false;
}

/* Tries both ways of each branch that tests the result of the system call before `at`. */
static bool leads_to_child(struct code_reader *reader, uint64_t at, uint64_t address)
{
    struct instruction instruction;
    for (unsigned i = 0; i < 4 && read_instruction(reader, at, &instruction) &&
                         falls_through(&instruction) && !is_call(&instruction);
         i++) {
        at += instruction.length;
        if (instruction.conditional && instruction.flow != FLOW_NEXT &&
            (is_child_branch(reader, at, address) ||
             (instruction.flow == FLOW_JUMP &&
              is_child_branch(reader, instruction.target, address))))
            return true;
    }
    return false;
}

bool is_clone_child(const struct code_view *code, uint64_t address)
{
    struct code_reader reader = {.code = code};
    unsigned step = code->arch->code_alignment;
    for (uint64_t at = address - step; address - at <= CHILD_SIZE + 4 * step; at -= step) {
        struct instruction instruction;
        if (read_instruction(&reader, at, &instruction) && instruction.flow == FLOW_SYSTEM_CALL &&
            leads_to_child(&reader, at + instruction.length, address))
            return true;
    }
    return false;
}

bool analyse_clone_return(const struct code_view *code, uint64_t address)
{
    struct code_reader reader = {.code = code};
    return leads_to_child(&reader, address, ANYWHERE);
}

bool analyse_outermost(const struct code_view *code, uint64_t address, bool is_return)
{
    const struct arch *arch = code->arch;
    uint64_t plain = without_mode(arch, address);
    if (arch->is_planted_return &&
        arch->is_planted_return(arch, code->segment_at(code, plain), address))
        return true;
    struct code_function function = function_around(code, plain - is_return);
    if (is_named_root(function.name, is_return))
        return true;
    if (function.size && arch->is_planted_return &&
        arch->is_planted_return(arch, code->segment_at(code, plain), function.start))
        return true;
    return is_at_entry(code, function, address, is_return);
}
