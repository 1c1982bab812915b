#include "unwind/planted.h"

#include "unwind/locate.h"
#include "unwind/memory.h"
#include "unwind/module_code.h"
#include "unwind/skid.h"

static bool never_returns_from(const struct site *site, uint64_t address)
{
    return site->code && describe_callee(&site->code->view, address, 0).returning == RETURNS_NEVER;
}

/* A null address is a common thing to find in a wrong slot, as after a precise event's skid. */
static bool may_have_null_caller(const struct walk *walk, const struct site *site)
{
    return (site->key.is_return || !sample_has_skid(walk->input)) && site->function_size &&
           never_returns_from(site, site->function_start | (site->address & walk->arch->mode_bit));
}

/* Where the code cannot show that it never returns, the end of the chain of records does. */
static bool ends_chain_of_records(struct walk *walk, const struct frame *frame)
{
    uint64_t saved_fp;
    return frame->rule->frame_pointer_slot &&
           memory_read_word(walk, frame, frame->cfa + (uint64_t)frame->rule->frame_pointer_slot,
                            &saved_fp) &&
           !saved_fp;
}

bool end_at_planted_return(struct walk *walk, uint64_t pc)
{
    const struct frame *frame = array_last(walk->frames);
    if (frame->site->is_overwritten) /* by a landing pad, which need not return either */
        return false;
    if (!pc)
        return may_have_null_caller(walk, frame->site);
    const struct site *as_return = site_of(walk, pc, true);
    if (!as_return || as_return->call.kind != CALL_NONE)
        return false;
    struct site *site = site_of(walk, pc, false);
    if (site->is_in_retpoline) /* an old address of its trap, which never returns either */
        return false;
    if (module_is_jit(site->key.module) ? !ends_chain_of_records(walk, frame)
                                        : !never_returns_from(site, site->address))
        return false;
    struct frame root = {
        .site = site, .pc = pc & ~(uint64_t)walk->arch->mode_bit, .sp = frame->cfa};
    array_push(walk->frames, root);
    return true;
}
