/* Places where the CFI of glibc, libgcc and GCC gives false callers. */
#include "arch/aarch64/decode.h"
#include "arch/emulator.h"

#define RET 0xd65f03c0U
#define MOV_X0 0xaa0003e0U              /* from any register */
#define RESOLVER_FIRST_SAVE 0xa9b327e8U /* stp x8, x9, [sp, #-208]! */

enum {
    PLT_HEADER_PUSH = 16,
    CONTEXT_CFA = 784,
    CONTEXT_RETURN_ADDRESS = 792,
    /* In instructions. */
    HOOK_DISTANCE = 8,
    LONGEST_EPILOGUE = 32,
};

/* _dl_runtime_resolve has its return address above the CFA, and no rule for it on its first no-op.
 */
static bool is_resolver(struct region code, uint64_t address, const struct row *row)
{
    const struct rule *link = &row->registers[AARCH64_LR];
    if (row->cfa.kind != RULE_REGISTER || row->cfa.base != AARCH64_SP)
        return false;
    if (link->kind == RULE_AT_CFA)
        return link->offset == PLT_HEADER_PUSH / 2;
    return !row->cfa.offset && a64_is_hint(a64_word_at(code, address)) &&
           a64_word_at(code, address + A64_LENGTH) == RESOLVER_FIRST_SAVE;
}

/* Its frame includes the two words that the PLT's header pushed. */
static void mend_resolver(struct row *row)
{
    row->cfa.offset += PLT_HEADER_PUSH;
    for (unsigned number = 0; number < AARCH64_SP; number++) {
        if (row->registers[number].kind == RULE_AT_CFA)
            row->registers[number].offset -= PLT_HEADER_PUSH;
    }
    /* At the final jump they are popped again. */
    if (row->cfa.offset == 0)
        row->registers[AARCH64_LR].kind = RULE_SAME;
}

/* __wrap_main, a no-op and a jump to main, lies after the last call of _start and shares its CFI.
 */
static bool is_main_wrapper(struct region code, uint64_t address, const struct row *row)
{
    if (row->registers[AARCH64_LR].kind != RULE_UNDEFINED || address % A64_LENGTH)
        return false;
    uint64_t start = a64_is_hint(a64_word_at(code, address)) ? address : address - A64_LENGTH;
    return a64_is_call(a64_word_at(code, start - A64_LENGTH)) &&
           a64_is_hint(a64_word_at(code, start)) &&
           a64_is_jump(a64_word_at(code, start + A64_LENGTH));
}

static bool is_empty_function(struct region code, uint64_t address)
{
    uint32_t first = a64_word_at(code, address);
    for (int i = 0; i < HOOK_DISTANCE && a64_is_hint(first); i++)
        first = a64_word_at(code, address += A64_LENGTH);
    return first == RET;
}

/*
 * To land an exception, libgcc overwrites its own saved registers with the handler's. It does so in
 * a function that saves x0, in the last call before that of the empty _Unwind_DebugHook.
 */
static bool is_landing_exception(struct region code, uint64_t address, const struct row *row)
{
    if (row->registers[0].kind != RULE_AT_CFA)
        return false;
    address -= address % A64_LENGTH;
    struct instruction instruction;
    for (int i = 0; i < HOOK_DISTANCE; i++, address += A64_LENGTH) {
        if (!a64_decode(region_from(code, address), address, &instruction))
            return false;
        bool is_call = instruction.flow == FLOW_CALL;
        if (is_call && is_empty_function(code, instruction.target))
            return true;
        if (is_call ? i > 0 : instruction.flow != FLOW_NEXT)
            return false;
    }
    return false;
}

/*
 * That call's first argument is the struct _Unwind_Context of this very frame, which keeps the CFA
 * and the return address. Elsewhere the CFA is an empty expression, which fails.
 */
static void mend_landing(struct region code, uint64_t address, struct row *row)
{
    *row = (struct row){
        .cfa = {.kind = RULE_EXPRESSION},
        .return_column = AARCH64_LR,
        .is_overwritten = true,
    };
    for (unsigned number = AARCH64_FIRST_PRESERVED; number <= AARCH64_FP; number++)
        row->registers[number].kind = RULE_UNDEFINED;

    bool is_in_call = address % A64_LENGTH;
    for (uint64_t back = 1; is_in_call && back <= 2; back++) {
        uint32_t word = a64_word_at(code, (address / A64_LENGTH - back) * A64_LENGTH);
        uint8_t context = a64_register_or_sp(word, 16);
        if ((word & 0xffe0ffff) == MOV_X0 && context >= AARCH64_FIRST_PRESERVED) {
            row->cfa = (struct rule){RULE_AT_REGISTER, context, .offset = CONTEXT_CFA};
            row->registers[AARCH64_LR] =
                (struct rule){RULE_AT_REGISTER, context, .offset = CONTEXT_RETURN_ADDRESS};
            return;
        }
    }
}

/*
 * In a frame with scalable vectors, GCC gives the slots of general registers relative to sp, and
 * keeps them so after the epilogue has released the vectors' room. The loads that follow are right.
 */
static void mend_scalable_epilogue(struct region code, uint64_t address, struct row *row)
{
    struct rule reloads[AARCH64_SP] = {0};
    bool sp_has_moved = false;
    struct instruction instruction = {.flow = FLOW_NEXT};
    for (int i = 0; instruction.flow != FLOW_RETURN; i++, address += A64_LENGTH) {
        if (i == LONGEST_EPILOGUE || instruction.flow != FLOW_NEXT ||
            !a64_decode(region_from(code, address), address, &instruction))
            return;
        for (size_t j = 0; j < instruction.effect_count; j++) {
            const struct effect *load = &instruction.effects[j];
            if (load->kind != EFFECT_LOAD || load->base != AARCH64_SP)
                continue;
            if (sp_has_moved)
                return;
            reloads[load->subject] =
                (struct rule){RULE_AT_REGISTER, AARCH64_SP, .offset = load->offset};
        }
        sp_has_moved |= registers_written(&instruction) >> AARCH64_SP & 1;
    }
    for (unsigned number = 0; number < AARCH64_SP; number++) {
        if (row->registers[number].kind == RULE_AT_EXPRESSION)
            row->registers[number] = reloads[number];
    }
}

void aarch64_mend_cfi(struct region code, uint64_t address, struct row *row)
{
    if (is_resolver(code, address, row))
        mend_resolver(row);
    else if (is_main_wrapper(code, address, row))
        row->registers[AARCH64_LR].kind = RULE_SAME;
    else if (is_landing_exception(code, address, row))
        mend_landing(code, address, row);
    else if (row->registers[AARCH64_LR].kind == RULE_AT_EXPRESSION && !row->signal_frame)
        mend_scalable_epilogue(code, address, row);
}
