/*
 * Routine steps to callers that pass the checks are taken here. All others are left to walk_step(),
 * which would take these in the same way.
 */
#include "unwind/lockstep.h"

#include "unwind/call_check.h"
#include "unwind/jit_frame.h"
#include "unwind/locate.h"
#include "unwind/memory.h"
#include "unwind/registers.h"
#include "unwind/walk.h"

#define HOT static inline __attribute__((always_inline))

/* All that the routine steps of a walk use, close together. The walk itself lags behind. */
struct lane {
    struct walk *walk;
    struct frame *frame; /* the last */
    struct frame *last_room;
    struct stack_words stack;
    uint64_t scope, address_mask, mode_mask;
    uint64_t function;    /* of the frame's site */
    uint64_t return_slot; /* being fetched; 0 if the step is not routine */
    uint64_t fp_slot;     /* where a callee saved the frame's fp; 0 if not known */
    uint64_t last_read;
};

static void update_walk(const struct lane *lane)
{
    struct walk *walk = lane->walk;
    walk->frames->count = (size_t)(lane->frame + 1 - walk->frames->items);
    if (lane->last_read)
        walk->needed_end = MAX(walk->needed_end, lane->last_read + walk->arch->word_size);
}

static bool look_for_frame_pointer(const struct lane *lane, uint64_t *fp)
{
    update_walk(lane);
    return register_value(lane->walk, walk_depth(lane->walk), lane->walk->arch->fp, fp);
}

static bool confirm(const struct lane *lane)
{
    const struct step_rule *presumed = lane->frame->rule;
    update_walk(lane);
    return confirm_presumed_rule(lane->walk) && lane->frame->rule == presumed;
}

HOT bool find_frame_pointer(struct lane *lane, bool is_presumed, uint64_t *fp)
{
    if (is_presumed && !confirm(lane))
        return false;
    if (lane->fp_slot) {
        *fp = stack_word_at(lane->stack, lane->fp_slot);
        lane->last_read = MAX(lane->last_read, lane->fp_slot);
    } else if (!look_for_frame_pointer(lane, fp)) {
        return false;
    }
    return *fp >= lane->frame->sp && stack_has_boundary(lane->stack, *fp);
}

/* Finds the frame's return address, and starts to fetch it. */
HOT void aim(struct lane *lane, struct routine_step step, uint64_t base)
{
    lane->return_slot = 0;
    if (!step.cfa_offset || (step.is_from_fp && !find_frame_pointer(lane, step.is_presumed, &base)))
        return;
    uint64_t cfa = base + (uint64_t)step.cfa_offset;
    if (cfa > lane->stack.end || lane->frame == lane->last_room)
        return;
    lane->frame->cfa = cfa;
    lane->return_slot = cfa + (uint64_t)(int64_t)step.return_offset;
    lane->fp_slot &= -(uint64_t)step.keeps_fp;
    lane->fp_slot |= (cfa + (uint64_t)(int64_t)step.fp_offset) & -(uint64_t)(step.fp_offset != 0);
    /* A saved frame pointer lies just below. */
    stack_prefetch(lane->stack, lane->return_slot);
    stack_prefetch(lane->stack, lane->return_slot - sizeof(uint64_t));
}

/*
 * Describes the caller at `pc` in `found`, or in `recent` if it lasts. Only in JIT code, which does
 * not, can the check of a call differ between the sites of one callee.
 */
static __attribute__((noinline)) const struct recent_site *
look_for_caller(const struct lane *lane, uint64_t pc, struct recent_site *recent,
                struct recent_site *found)
{
    struct walk *walk = lane->walk;
    bool is_recent = recent->pc == pc && recent->scope == lane->scope;
    struct site *site = is_recent ? recent->site : site_of(walk, pc, true);
    if (!site || !call_can_lead_to(walk->sites, site, lane->frame->site))
        return NULL;
    if (is_recent || is_in_lasting_mapping(walk, pc))
        found = recent;
    *found = (struct recent_site){
        .pc = pc,
        .scope = lane->scope,
        .site = site,
        .callee = site->call.kind == CALL_ANYWHERE ? ANY_CALLEE : lane->function,
        .function = site->function,
        .rule = site->rule,
        .step = site->rule->routine,
    };
    return found;
}

HOT bool take_routine_step(struct lane *lane, struct recent_sites *recents)
{
    uint64_t pc = stack_word_at(lane->stack, lane->return_slot) & lane->address_mask;
    struct recent_site *recent = recent_site_for(recents, lane->scope, pc);
    const struct recent_site *caller = recent;
    struct recent_site found;
    uint64_t callee = recent->callee == ANY_CALLEE ? lane->function : recent->callee;
    uint64_t mismatch =
        (recent->pc ^ pc) | (recent->scope ^ lane->scope) | (callee ^ lane->function);
    if (__builtin_expect(mismatch != 0, 0) && !(caller = look_for_caller(lane, pc, recent, &found)))
        return false;
    uint64_t sp = lane->frame->cfa;
    struct frame *frame = ++lane->frame;
    frame->site = caller->site;
    frame->rule = caller->rule;
    frame->pc = pc & lane->mode_mask;
    frame->sp = sp;
    frame->cfa = 0;
    frame->saved_words = 0;
    __builtin_prefetch(&caller->site->id); /* for whoever takes the frames */
    lane->function = caller->function;
    lane->last_read = lane->return_slot;
    aim(lane, caller->step, sp);
    return true;
}

static void follow_walk(struct lane *lane)
{
    struct walk *walk = lane->walk;
    struct frames *frames = walk->frames;
    array_reserve(frames, 1);
    struct frame *frame = lane->frame = array_last(frames);
    lane->last_room =
        frames->items + MIN(frames->capacity - 1, walk->first_frame + WALK_MAX_FRAMES);
    lane->function = frame->site->function;
    lane->return_slot = lane->fp_slot = lane->last_read = 0;
    if (!stack_has_boundary(lane->stack, frame->sp))
        return;
    aim(lane, frame->rule->routine, frame->sp);
    if (!lane->return_slot)
        for (uint64_t at = frame->sp; at < frame->sp + 3 * CACHE_LINE; at += CACHE_LINE)
            stack_prefetch(lane->stack, at);
}

static bool take_other_step(struct lane *lane)
{
    update_walk(lane);
    if (!walk_step(lane->walk))
        return false;
    follow_walk(lane);
    return true;
}

static void begin_lane(struct lane *lane, struct walk *walk)
{
    lane->walk = walk;
    lane->stack = memory_stack_words(walk);
    lane->scope = scope_of(walk->input->task->code, walk->arch, true);
    lane->address_mask = walk->code_address_mask;
    lane->mode_mask = ~(uint64_t)walk->arch->mode_bit;
    follow_walk(lane);
}

void walk_in_lockstep(struct site_cache *sites, struct walk *const *walks, size_t count)
{
    struct lane lanes[LOCKSTEP_WALKS];
    struct lane *running[LOCKSTEP_WALKS];
    struct lane **end = running;
    for (size_t i = 0; i < count; i++)
        if (walks[i]->last_step == STEP_TAKEN)
            begin_lane(*end++ = &lanes[i], walks[i]);
    struct recent_sites *recents = recent_sites_of(sites);
    while (end > running) {
        for (struct lane **at = running; at < end;) {
            struct lane *lane = *at;
            if ((lane->return_slot && take_routine_step(lane, recents)) || take_other_step(lane))
                at++;
            else
                *at = *--end;
        }
    }
}
