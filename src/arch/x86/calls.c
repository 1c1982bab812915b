/*
 * Finds the calls that end at an address. x86 cannot be decoded backwards, and trying the decoder
 * at each length would cost a microsecond, so this matches the two call opcodes itself.
 */
#include "arch/x86/x86.h"
#include "base/numbers.h"

#include <string.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_GROUP_5 = 0xff, /* a call if the ModRM byte's middle field is 2 */
    DIRECT_CALL_LENGTH = 5,
    LONGEST_INDIRECT_CALL = 7, /* without prefixes */
};

static bool is_indirect_call(const uint8_t *start, size_t length)
{
    if (start[0] != OPCODE_GROUP_5 || (start[1] >> 3 & 7) != 2)
        return false;
    unsigned mode = start[1] >> 6;
    unsigned base = start[1] & 7;
    if (mode == 3)
        return length == 2;
    size_t expected = 2;
    if (base == 4) {
        if (length < ++expected)
            return false;
        base = start[2] & 7;
    }
    if (mode == 1)
        expected += 1;
    else if (mode == 2 || base == 5)
        expected += 4;
    return length == expected;
}

size_t x86_calls_before(struct region code, uint64_t return_address, struct instruction *calls,
                        size_t capacity)
{
    uint64_t before = return_address - code.address;
    if (before > code.size || !before || x86_is_speculation_trap(code, return_address))
        return 0;
    const uint8_t *end = code.data + before;
    size_t count = 0;
    if (before >= DIRECT_CALL_LENGTH && end[-DIRECT_CALL_LENGTH] == OPCODE_CALL && capacity) {
        instruction_begin(&calls[count], DIRECT_CALL_LENGTH);
        calls[count].flow = FLOW_CALL;
        calls[count++].target =
            return_address + (uint64_t)sign_extend(load_little_endian(end - 4, 4), 32);
    }
    for (size_t length = 2; length <= MIN(before, LONGEST_INDIRECT_CALL); length++) {
        if (is_indirect_call(end - length, length) && count < capacity) {
            instruction_begin(&calls[count], (uint8_t)length);
            calls[count++].flow = FLOW_CALL_INDIRECT;
        }
    }
    return count;
}

uint64_t x86_next_call_end(struct region code, uint64_t offset)
{
    uint64_t start = offset - MIN(offset, (uint64_t)DIRECT_CALL_LENGTH);
    const uint8_t *opcode = start < code.size
                                ? memchr(code.data + start, OPCODE_CALL, code.size - (size_t)start)
                                : NULL;
    return opcode ? (uint64_t)(opcode - code.data) + DIRECT_CALL_LENGTH : UINT64_MAX;
}
