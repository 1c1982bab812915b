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
    LONGEST_GAP = 32, /* from the call to the `ret`, with padding */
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

/* 0 if there is no direct call at `address`. */
static uint64_t call_target(struct region code, uint64_t address)
{
    if (!matches(code, address, (struct pattern)PATTERN("\xe8????")))
        return 0;
    uint64_t distance = load_little_endian(region_from(code, address).data + 1, 4);
    return address + CALL_LENGTH + (uint64_t)sign_extend(distance, 32);
}

enum flow x86_retpoline_flow(struct region code, uint64_t address)
{
    uint64_t target = call_target(code, address);
    uint64_t end;
    return target && matches(code, address + CALL_LENGTH, trap)
               ? read_second_half(code, target, &end)
               : FLOW_NEXT;
}

enum place {
    ELSEWHERE,
    UNDER_CALL, /* in a second half, with the word that the call pushed still on the stack */
    AT_RETURN,  /* at the end of a return thunk */
};

static enum place place_of(struct region code, uint64_t address)
{
    uint64_t end;
    if (read_second_half(code, address, &end) == FLOW_NEXT &&
        !matches(code, address, (struct pattern)PATTERN("\xc3")))
        return ELSEWHERE;
    for (uint64_t call = address - 1; address - call <= LONGEST_GAP; call--) {
        if (x86_retpoline_flow(code, call) == FLOW_NEXT)
            continue;
        uint64_t half = call_target(code, call);
        enum flow flow = read_second_half(code, half, &end);
        if (address == half || address == end)
            return address == end && flow == FLOW_RETURN ? AT_RETURN : UNDER_CALL;
    }
    return ELSEWHERE;
}

bool x86_thunk_row(const struct arch *arch, struct region code, uint64_t address, struct row *row)
{
    enum place place = place_of(code, address);
    if (place == ELSEWHERE && x86_retpoline_flow(code, address) == FLOW_NEXT)
        return false;
    entry_row(arch, row);
    row->cfa.offset += place == UNDER_CALL ? arch->word_size : 0;
    return true;
}
