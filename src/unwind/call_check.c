#include "unwind/call_check.h"

#include "unwind/module_code.h"

/* A cold part has its frame from the start, and an exception may be all that enters it. */
static bool is_in_cold_part(const struct site *site)
{
    return site->code && site->function_size &&
           module_code_has_frame_at(site->code, site->function_start);
}

static bool leads_by_jumps(const struct site *caller, const struct site *callee)
{
    const struct code_view *code = &caller->code->view;
    if (caller->key.module != callee->key.module)
        return analyse_may_reach(code, caller->call.target, 0, 0);
    /* A verdict that a function's sites share must not depend on which of them asked first. */
    uint64_t first = callee->function_start;
    uint64_t last = first + callee->function_size - 1;
    if (!callee->function_size) {
        last = site_running_address(callee);
        first = first ? first : last;
    }
    return is_in_cold_part(callee) || analyse_may_reach(code, caller->call.target, first, last);
}

bool call_leads_by_jumps(struct site_cache *cache, const struct site *caller,
                         const struct site *callee)
{
    const uint64_t question[] = {caller->key.module->id, caller->call.target, callee->function};
    struct table_slot *slot =
        table_find_or_add(&cache->call_verdicts, hash_bytes(question, sizeof question));
    if (!slot->number)
        slot->number = leads_by_jumps(caller, callee) ? VERDICT_LEADS : VERDICT_DOES_NOT_LEAD;
    return slot->number == VERDICT_LEADS;
}
