/*
 * The indirect jumps by which runtimes' stubs go on, in place of calls and returns. An interpreted
 * frame of HotSpot has a frame record, and below it its caller's sp: the frame's locals lie above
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

/* The register of a `jmp *%register`, or NO_REGISTER. */
static uint8_t register_of_jump(struct region code, uint64_t address)
{
    unsigned high = matches(code, address, (struct pattern)PATTERN("\x41"));
    struct bytes jump = region_from(code, address + high);
    if (jump.size < 2 || jump.data[1] >> 6 != 3)
        return NO_REGISTER;
    return x86_register_number(&arch_x86_64, high << 3 | (jump.data[1] & 7));
}

/* After `pop`, and `mov` from the register that holds the caller's sp. */
static bool follows_interpreted_return(struct region code, uint64_t address)
{
    return matches(code, address - 4, (struct pattern)PATTERN("\x5d\x48\x8b\xe3")) ||
           matches(code, address - 4, (struct pattern)PATTERN("\x5f\x49\x8b\xe3"));
}

static bool caller_in_hotspot(struct region code, uint64_t address, const struct emulator *emulator,
                              struct caller_values *caller)
{
    static const struct pattern load_table = PATTERN("\x49\xba????????");  /* to r10 */
    static const struct pattern to_bytecode = PATTERN("\x41\xff\x24\xda"); /* (r10,rbx,8) */
    static const struct pattern save_sp = PATTERN("\x89?\xf0");            /* to -16(rbp) */
    static const struct pattern to_method = PATTERN("\xff\x63?");          /* N(rbx) */
    static const struct pattern pass_method = PATTERN("\x48\x8b\xc3");     /* rbx to rax */
    static const struct pattern to_compiled = PATTERN("\x41\xff\xe3");     /* r11 */
    static const struct pattern leave_frame = PATTERN("\xc9\x59");         /* and pop rcx */
    static const struct pattern to_popped = PATTERN("\xff\xe1");
    struct value sp = emulator->registers[RSP];
    struct value fp = emulator->registers[RBP];
    uint8_t target = register_of_jump(code, address);
    if (is_jump(code, address, load_table, to_bytecode) ||
        is_jump(code, address, save_sp, to_method))
        *caller = (struct caller_values){.sp = emulator_load(emulator, value_plus(fp, -WORD)),
                                         .pc = emulator_load(emulator, value_plus(fp, WORD)),
                                         .fp = emulator_load(emulator, fp)};
    else if (target != NO_REGISTER && follows_interpreted_return(code, address))
        *caller = (struct caller_values){sp, emulator->registers[target], fp};
    else if (is_jump(code, address, pass_method, to_compiled)) /* that caller needs no exact sp */
        *caller = (struct caller_values){value_plus(value_of(RSP), WORD),
                                         emulator_load(emulator, sp), fp};
    else if (is_jump(code, address, leave_frame, to_popped)) /* it is yet to change that slot */
        *caller = (struct caller_values){sp, value_loaded_from(value_plus(sp, -WORD)), fp};
    else
        return false;
    return true;
}

/* jmp *offset(%register). A switch would have an index. */
static bool is_virtual_call(struct region code, uint64_t address)
{
    struct bytes jump = region_from(code, address);
    if (jump.size < 3)
        return false;
    const uint8_t *opcode = jump.data + ((jump.data[0] & 0xf0) == 0x40); /* REX */
    return opcode[0] == 0xff && opcode[1] >> 6 != 3 && (opcode[1] & 7) != 4;
}

bool x86_64_caller_at_jump(const struct code_view *code, uint64_t address,
                           const struct emulator *emulator, struct caller_values *caller)
{
    struct region text = code->segment_at(code, address);
    if (code->maker == MAKER_HOTSPOT && caller_in_hotspot(text, address, emulator, caller))
        return true;
    struct value sp = emulator->registers[RSP];
    *caller = (struct caller_values){value_plus(sp, WORD), emulator_load(emulator, sp),
                                     emulator->registers[RBP]};
    return is_virtual_call(text, address) && values_equal(sp, value_of(RSP));
}
