/*
 * A stricter form of call_check.h, for stacks that may not be the callee's at all. That check lets
 * every PLT entry and every indirect jump lead anywhere. This one follows a PLT entry to the
 * function that it names, and takes a switch to stay in its function.
 */
#pragma once

#include "unwind/site_store.h"

/*
 * Whether the call before `caller` gets to `callee`. True when in doubt. Verdicts are cached.
 * `callee_import` is what import_at() gives for the callee, which may be a PLT entry itself.
 */
bool tail_calls_lead_to(struct site_cache *cache, const struct site *caller,
                        const struct site *callee, const char *callee_import);
