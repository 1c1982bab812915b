/*
 * The jumps by which HotSpot's interpreter and stubs go on, in place of calls and returns. An
 * interpreted frame has a frame record, and below it its caller's sp: the frame's locals lie above
 * the return address, so that is not the CFA.
 */
#include "arch/emulator.h"
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"

enum {
    WORD = 8,
};

static bool is_jump(struct region code, uint64_t address, struct pattern before,
                    struct pattern jump)
{
    return matches(code, address - before.size, before) && matches(code, address, jump);
}

bool x86_64_resumes_interpreter(const struct code_view *code, uint64_t address)
{
    /* It takes sp from its frame, and clears that slot. From Java 21 on, the slot is an index. */
    static const struct pattern direct = PATTERN("\x48\x8b\x65\xf0\x48\xc7\x45\xf0");
    static const struct pattern indexed = PATTERN("\x48\x8b\x4d\xf0\x48\x8d\x64\xcd\x00");
    if (code->maker != MAKER_HOTSPOT)
        return false;
    struct region text = code->segment_at(code, address);
    return matches(text, address, direct) || matches(text, address, indexed);
}

bool x86_64_caller_at_jump(const struct code_view *code, uint64_t address,
                           const struct emulator *emulator, struct caller_values *caller)
{
    static const struct pattern load_table = PATTERN("\x49\xba????????");      /* to r10 */
    static const struct pattern to_bytecode = PATTERN("\x41\xff\x24\xda");     /* (r10,rbx,8) */
    static const struct pattern save_sp = PATTERN("\x89?\xf0");                /* to -16(rbp) */
    static const struct pattern to_method = PATTERN("\xff\x63?");              /* N(rbx) */
    static const struct pattern leave_frame = PATTERN("\x41\x5d\x48\x8b\xe3"); /* pop r13; rbx */
    static const struct pattern to_caller = PATTERN("\x41\xff\xe5");           /* r13 */
    struct region text = code->segment_at(code, address);
    struct value sp = emulator->registers[RSP];
    struct value fp = emulator->registers[RBP];
    if (is_jump(text, address, load_table, to_bytecode) ||
        is_jump(text, address, save_sp, to_method))
        *caller = (struct caller_values){.sp = emulator_load(emulator, value_plus(fp, -WORD)),
                                         .pc = emulator_load(emulator, value_plus(fp, WORD)),
                                         .fp = emulator_load(emulator, fp)};
    else if (is_jump(text, address, leave_frame, to_caller))
        *caller = (struct caller_values){sp, emulator->registers[R13], fp};
    else if (matches(text, address, to_method)) /* from a stub for a virtual call */
        *caller = (struct caller_values){value_plus(sp, WORD), emulator_load(emulator, sp), fp};
    else
        return false;
    return true;
}
