/*
 * A retpoline is a jump or a return in disguise. It calls over a loop that traps speculation, then
 * replaces or drops the return address of that call, and returns:
 *
 *         call 2f
 *     1:  pause; lfence; jmp 1b
 *     2:  mov %reg,(%rsp)        or, in a return thunk, lea 8(%rsp),%rsp
 *         ret
 */
#include "arch/x86/pattern.h"
#include "arch/x86/x86.h"
#include "base/numbers.h"

enum {
    OPCODE_STORE = 0x89,
    REX_R = 4,
    CALL_LENGTH = 5,
    LONGEST_GAP = 32, /* from the call to the `ret`, with padding */
};

static const struct pattern trap = PATTERN("\xf3\x90\x0f\xae\xe8");

bool x86_is_speculation_trap(struct region code, uint64_t address)
{
    return matches(code, address, trap);
}

/* For an address at which a pattern has matched. */
static const uint8_t *bytes_at(struct region code, uint64_t address)
{
    return code.data + (address - code.address);
}

/* What the second half at `address` amounts to, and where its `ret` is. FLOW_NEXT if it is none. */
static enum flow read_second_half(struct region code, uint64_t address, uint64_t *end)
{
    struct bytes bytes = region_from(code, address);
    size_t prefix = bytes.size && (bytes.data[0] & 0xfb) == 0x48; /* REX.W, perhaps with R */
    address += prefix;
    if (matches(code, address, (struct pattern)PATTERN("\x89?\x24\xc3")) &&
        (bytes_at(code, address)[1] & 0xc7) == 4) {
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
    uint64_t distance = load_little_endian(bytes_at(code, address) + 1, 4);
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

/* The register of `mov %reg,(%sp)`. */
static uint8_t stored_register(const struct arch *arch, const uint8_t *move)
{
    bool is_wide = move[0] != OPCODE_STORE;
    unsigned high = is_wide && move[0] & REX_R ? 8 : 0;
    return x86_register_number(arch, high | (move[is_wide + 1] >> 3 & 7U));
}

/* The call of the retpoline that may hold `address`; 0 if there is none. */
static uint64_t find_call(struct region code, uint64_t address)
{
    uint64_t end;
    if (x86_retpoline_flow(code, address) != FLOW_NEXT)
        return address;
    if (!matches(code, address, (struct pattern)PATTERN("\xc3")) && !matches(code, address, trap) &&
        read_second_half(code, address, &end) == FLOW_NEXT)
        return 0;
    for (uint64_t call = address - 1; address - call <= LONGEST_GAP; call--) {
        if (x86_retpoline_flow(code, call) != FLOW_NEXT)
            return call;
    }
    return 0;
}

bool x86_retpoline_at(const struct arch *arch, struct region code, uint64_t address,
                      struct retpoline *retpoline)
{
    uint64_t call = find_call(code, address);
    if (!call)
        return false;
    uint64_t half = call_target(code, call);
    uint64_t end;
    bool jumps = read_second_half(code, half, &end) != FLOW_RETURN;
    *retpoline = (struct retpoline){
        .has_pushed = address != call && (jumps || address != end),
        .target = jumps ? stored_register(arch, bytes_at(code, half)) : NO_REGISTER,
    };
    return address <= end;
}
