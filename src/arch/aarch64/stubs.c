/*
 * Every linker's PLT entry is
 *
 *     [bti c]; adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; [auti?1716]; br x17
 *
 * perhaps padded with a nop. The PLT's header is the same after a push, and is no stub.
 */
#include "arch/aarch64/decode.h"

#define BTI_C 0xd503245fU
#define BR_X17 0xd61f0220U
#define PUSH_X16_X30 0xa9bf7bf0U

enum {
    LONGEST_STUB = 6 * A64_LENGTH,
    PAGE_BITS = 12,
};

static bool read_stub_with_adrp(struct region plt, uint64_t address, struct stub *stub)
{
    uint32_t adrp = a64_word_at(plt, address);
    uint32_t load = a64_word_at(plt, address + 4);
    uint32_t before = a64_word_at(plt, address - 4);
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211 ||
        before == PUSH_X16_X30)
        return false;

    uint64_t end = address + (a64_word_at(plt, address + 12) == BR_X17 ? 16 : 20);
    if (a64_word_at(plt, end - 4) != BR_X17)
        return false;
    uint64_t start = before == BTI_C ? address - 4 : address;
    while (end - start < LONGEST_STUB && a64_word_at(plt, end) == A64_NOP)
        end += A64_LENGTH;

    int64_t pages = signed_bit_field(adrp, 23, 5) * 4 + bit_field(adrp, 30, 29);
    uint64_t page = ((address >> PAGE_BITS) + (uint64_t)pages) << PAGE_BITS;
    *stub = (struct stub){start, end - start, page + 8 * (uint64_t)bit_field(load, 21, 10), -1};
    return true;
}

bool aarch64_read_stub(struct region plt, uint64_t got, uint64_t address, struct stub *stub)
{
    (void)got;
    uint64_t next = address - address % A64_LENGTH + A64_LENGTH;
    for (uint64_t back = 0; back <= LONGEST_STUB; back += A64_LENGTH) {
        if (read_stub_with_adrp(plt, next - back, stub) && address - stub->start < stub->size)
            return true;
    }
    return false;
}
