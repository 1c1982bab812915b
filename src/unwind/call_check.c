#include "unwind/call_check.h"

#include "unwind/module_code.h"

enum verdict {
    VERDICT_LEADS = 1,
    VERDICT_DOES_NOT_LEAD,
};

bool call_leads_by_jumps(struct site_cache *cache, struct site *caller, const struct site *callee)
{
    const struct code_view *code = &caller->code->view;
    if (caller->callee_tail_calls == TAIL_CALLS_NOT_ANALYSED)
        caller->callee_tail_calls = analyse_may_tail_call(code, caller->call.target)
                                        ? TAIL_CALLS_POSSIBLE
                                        : TAIL_CALLS_NONE;
    if (caller->callee_tail_calls == TAIL_CALLS_POSSIBLE)
        return true;
    if (caller->key.module != callee->key.module)
        return false;
    struct table_slot *slot =
        table_find_or_add(&cache->call_verdicts, (uint64_t)caller->id << 32 | callee->id);
    if (!slot->number)
        slot->number = analyse_may_reach(code, caller->call.target, callee->address)
                           ? VERDICT_LEADS
                           : VERDICT_DOES_NOT_LEAD;
    return slot->number == VERDICT_LEADS;
}
