/*
 * A retpoline is a jump or a return in disguise. It calls over a loop that traps speculation, then
 * replaces or drops the return address of that call, and returns:
 *
 *         call 2f
 *     1:  pause; lfence; jmp 1b
 *     2:  mov %reg,(%rsp)        or, in a return thunk, lea 8(%rsp),%rsp
 *         ret
 */
#include "arch/analysis.h"
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"
#include "base/numbers.h"

enum {
    CALL_LENGTH = 5,
    LONGEST_GAP = 32, /* from the trap to the second half, with padding */
};

static const struct pattern trap = PATTERN("\xf3\x90\x0f\xae\xe8");

bool x86_is_speculation_trap(struct region code, uint64_t address)
{
    return matches(code, address, trap);
}

/* What the second half at `address` amounts to, and where its `ret` is. FLOW_NEXT if it is none. */
static enum flow read_second_half(struct region code, uint64_t address, uint64_t *end)
{
    struct bytes bytes = region_from(code, address);
    size_t prefix = bytes.size && (bytes.data[0] & 0xfb) == 0x48; /* REX.W */
    address += prefix;
    if (matches(code, address, (struct pattern)PATTERN("\x89?\x24\xc3")) &&
        (bytes.data[prefix + 1] & 0xc7) == 4) {
        *end = address + 3;
        return FLOW_JUMP_INDIRECT;
    }
    *end = address + 4;
    return matches(code, address, (struct pattern)PATTERN("\x8d\x64\x24?\xc3")) ? FLOW_RETURN
                                                                                : FLOW_NEXT;
}

enum flow x86_retpoline_flow(struct region code, uint64_t address)
{
    uint64_t next = address + CALL_LENGTH;
    if (!matches(code, address, (struct pattern)PATTERN("\xe8")) || !matches(code, next, trap))
        return FLOW_NEXT;
    uint64_t distance = load_little_endian(region_from(code, address).data + 1, 4);
    uint64_t end;
    return read_second_half(code, next + distance, &end);
}

/* How many words the retpoline that holds `address` has on the stack there; -1 if there is none. */
static int words_pushed(struct region code, uint64_t address)
{
    if (x86_retpoline_flow(code, address) != FLOW_NEXT)
        return 0;
    uint64_t end;
    if (read_second_half(code, address, &end) == FLOW_NEXT &&
        !matches(code, address, (struct pattern)PATTERN("\xc3")))
        return -1;
    for (uint64_t next = address - 1; address - next <= LONGEST_GAP; next--) {
        if (x86_retpoline_flow(code, next - CALL_LENGTH) == FLOW_NEXT)
            continue;
        uint64_t half = next + load_little_endian(region_from(code, next - 4).data, 4);
        enum flow flow = read_second_half(code, half, &end);
        if (address == half || address == end)
            return address == half || flow != FLOW_RETURN;
    }
    return -1;
}

bool x86_thunk_row(const struct arch *arch, struct region code, uint64_t address, struct row *row)
{
    int pushed = words_pushed(code, address);
    if (pushed < 0)
        return false;
    entry_row(arch, row);
    row->cfa.offset += (int64_t)pushed * arch->word_size;
    return true;
}
