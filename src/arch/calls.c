/* What precedes a return address, and where a call can lead. */
#include "arch/analysis.h"
#include "base/memory.h"

struct call_site analyse_call_site(const struct code_view *code, uint64_t return_address)
{
    const struct arch *arch = code->arch;
    uint64_t plain = return_address & ~(uint64_t)arch->mode_bit;
    struct region segment = code->segment_at(code, plain - 1);
    struct instruction calls[4];
    size_t count = arch->calls_before(segment, return_address, calls, COUNT_OF(calls));
    struct call_site site = {CALL_NONE, 0};
    for (size_t i = 0; i < count; i++) {
        uint64_t target = calls[i].target & ~(uint64_t)arch->mode_bit;
        if (calls[i].flow != FLOW_CALL)
            return (struct call_site){CALL_ANYWHERE, 0};
        if (region_from(segment, target).size || code->segment_at(code, target).size)
            site = (struct call_site){CALL_DIRECT, target};
    }
    if (site.kind == CALL_NONE && arch->is_planted_return &&
        arch->is_planted_return(segment, return_address))
        site.kind = CALL_ANYWHERE;
    return site;
}

bool analyse_may_tail_call(const struct code_view *code, uint64_t target)
{
    (void)code, (void)target;
    return true;
}

bool analyse_may_reach(const struct code_view *code, uint64_t target, uint64_t address)
{
    (void)code, (void)target, (void)address;
    return true;
}
