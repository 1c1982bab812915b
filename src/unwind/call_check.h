/* Keeps false frames out: a return address must follow a call that can lead to the callee. */
#pragma once

#include "unwind/site_store.h"

enum verdict {
    VERDICT_LEADS = 1,
    VERDICT_DOES_NOT_LEAD,
};

/* For a direct call to anything but the callee's start. Verdicts are cached. */
bool call_leads_by_jumps(struct site_cache *cache, const struct site *caller,
                         const struct site *callee);

static inline bool call_can_lead_to(struct site_cache *cache, const struct site *caller,
                                    const struct site *callee)
{
    if (caller->call.kind != CALL_DIRECT)
        return caller->call.kind == CALL_UNSEEN
                   ? !callee->key.module->page || callee->rule->method == METHOD_FRAME_POINTER
                   : caller->call.kind != CALL_NONE;
    if (caller->call.target == callee->function_start && caller->key.module == callee->key.module)
        return true;
    return call_leads_by_jumps(cache, caller, callee);
}
