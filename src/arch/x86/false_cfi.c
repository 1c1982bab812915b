/* Where the CFI of glibc and libgcc is false in a way that no check on the caller can reveal. */
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"
#include "base/numbers.h"

enum {
    SWITCH_SIZE = 256, /* of swapcontext's second half, with shadow-stack support */
};

/*
 * To land an exception, libgcc overwrites its own return address with that of a frame further out.
 * The functions that do so save the two registers in which they pass the exception.
 */
static void note_thrower(struct row *row, uint8_t first, uint8_t second)
{
    row->is_overwritten |=
        row->registers[first].kind == RULE_AT_CFA && row->registers[second].kind == RULE_AT_CFA;
}

/*
 * glibc's swapcontext keeps the CFI of its entry after it has loaded the other context's sp. Until
 * it has pushed that context's pc, there is no return address on the stack.
 */
void x86_64_mend_cfi(struct region code, uint64_t address, struct row *row)
{
    static const struct pattern load_sp = PATTERN("\x48\x8b\xa2\xa0\0\0\0");
    static const struct pattern push_pc = PATTERN("\x48\x8b\x8a\xa8\0\0\0\x51");
    note_thrower(row, RAX, RDX);
    if (row->cfa.kind != RULE_REGISTER || row->cfa.base != RSP || row->cfa.offset != 8 ||
        !region_from(code, address).size)
        return;
    const uint8_t *end = code.data + (address - code.address);
    size_t distance = (size_t)MIN(address - code.address, SWITCH_SIZE);
    const uint8_t *load = memmem(end - distance, distance, load_sp.bytes, load_sp.size);
    if (!load || memmem(load, (size_t)(end - load), push_pc.bytes, push_pc.size))
        return;
    row->cfa = (struct rule){.kind = RULE_AT_REGISTER, .base = RDX, .offset = 0xa0};
    row->registers[RIP] = (struct rule){.kind = RULE_AT_REGISTER, .base = RDX, .offset = 0xa8};
}

void i386_mend_cfi(struct region code, uint64_t address, struct row *row)
{
    /* mov 0x4c(%eax),%ecx; mov 0x30(%eax),%esp; and here push %ecx */
    static const struct pattern switched = PATTERN("\x8b\x48\x4c\x8b\x60\x30\x51");
    note_thrower(row, EAX, EDX);
    if (row->cfa.kind != RULE_REGISTER || row->cfa.base != ESP || row->cfa.offset != 4 ||
        !matches(code, address + 1 - switched.size, switched))
        return;
    row->cfa = (struct rule){.kind = RULE_AT_REGISTER, .base = EAX, .offset = 0x30};
    row->registers[EIP] = (struct rule){.kind = RULE_AT_REGISTER, .base = EAX, .offset = 0x4c};
}
