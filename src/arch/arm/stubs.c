/* PLT entries, which are A32. The PLT's header works in lr where they use ip, and is no stub. */
#include "arch/arm/operations.h"

#include "arch/arm/arm.h"

#define ADD_IP_PC_IMMEDIATE 0xe28fc000U
#define ADD_IP_IP_IMMEDIATE 0xe28cc000U
#define JUMP_THROUGH_IP_OFFSET 0xe5bcf000U
#define OPERAND 0xfffU

enum {
    LONGEST_STUB = 16,
    THUMB_ENTRY_SIZE = 4,
};

/* add ip, pc, #A; add ip, ip, #B; [add ip, ip, #C;] ldr pc, [ip, #D]! */
static bool read_summing_stub(struct region plt, uint64_t start, struct stub *stub)
{
    uint32_t slot = (uint32_t)start + 8;
    for (uint64_t size = 0; size < LONGEST_STUB; size += 4) {
        uint32_t word = code_at(plt, start + size, 4);
        if (size && (word & ~OPERAND) == JUMP_THROUGH_IP_OFFSET) {
            *stub = (struct stub){start, size + 4, slot + (word & OPERAND), -1};
            return true;
        }
        if ((word & ~OPERAND) != (size ? ADD_IP_IP_IMMEDIATE : ADD_IP_PC_IMMEDIATE))
            return false;
        slot += a32_immediate(word);
    }
    return false;
}

/* ldr ip, 1f; add ip, ip, pc; ldr pc, [ip]; 1: .word DISTANCE */
static bool read_literal_stub(struct region plt, uint64_t start, struct stub *stub)
{
    if (code_at(plt, start, 4) != 0xe59fc004 || code_at(plt, start + 4, 4) != 0xe08cc00f ||
        code_at(plt, start + 8, 4) != 0xe59cf000)
        return false;
    *stub = (struct stub){start, 16, (uint32_t)(start + 12 + code_at(plt, start + 12, 4)), -1};
    return true;
}

static bool read_stub_at(struct region plt, uint64_t start, struct stub *stub)
{
    if (!read_summing_stub(plt, start, stub) && !read_literal_stub(plt, start, stub))
        return false;
    /* GNU ld adds a way in for Thumb's tail calls, which cannot change the instruction set. */
    if (thumb_enters_a32(code_at(plt, start - THUMB_ENTRY_SIZE, THUMB_ENTRY_SIZE))) {
        stub->start -= THUMB_ENTRY_SIZE;
        stub->size += THUMB_ENTRY_SIZE;
    }
    return true;
}

bool arm_read_stub(struct region plt, uint64_t got, uint64_t address, struct stub *stub)
{
    (void)got;
    uint64_t next = address - address % 4 + 4;
    for (uint64_t back = 0; back <= LONGEST_STUB; back += 4) {
        if (read_stub_at(plt, next - back, stub) && address - stub->start < stub->size)
            return true;
    }
    return false;
}
