/* Keeps false frames out: a return address must follow a call that can lead to the callee. */
#pragma once

#include "unwind/site_store.h"

enum verdict {
    VERDICT_LEADS = 1,
    VERDICT_DOES_NOT_LEAD,
};

/* For a direct call to anything but the callee's start. Verdicts are cached. */
bool call_leads_by_jumps(struct site_cache *cache, struct site *caller, const struct site *callee);

/* Equal for the sites of one function, which share their verdicts; 0 if its extent is unknown. */
static inline uint64_t function_identity(const struct site *site)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t start = site->function_start ^ (uint64_t)site->key.module->id << 40;
    return site->function_size ? start + site->function_size * odd : 0;
}

static inline bool call_can_lead_to(struct site_cache *cache, struct site *caller,
                                    const struct site *callee)
{
    if (caller->call.kind != CALL_DIRECT)
        return caller->call.kind == CALL_UNSEEN
                   ? !callee->key.module->page || callee->rule->method == METHOD_FRAME_POINTER
                   : caller->call.kind != CALL_NONE;
    if (caller->call.target == callee->function_start && caller->key.module == callee->key.module)
        return true;
    uint64_t reached = atomic_load_explicit(&caller->reached_function, memory_order_relaxed);
    return (reached && reached == function_identity(callee)) ||
           call_leads_by_jumps(cache, caller, callee);
}
