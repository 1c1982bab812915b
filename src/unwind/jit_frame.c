#include "unwind/jit_frame.h"

#include "process/jit.h"
#include "unwind/call_check.h"
#include "unwind/locate.h"
#include "unwind/memory.h"
#include "unwind/module_code.h"
#include "unwind/registers.h"

/* All in bytes. */
enum {
    /* Of the runtimes that promise frames. No function has unused slots within the shortest. */
    SHORTEST_PROLOGUE = 16,
    LONGEST_PROLOGUE = 64,
    /* HotSpot may lower sp by this much or more before it sets the frame pointer. */
    HOTSPOT_SMALLEST_FRAME = 24,
    HOTSPOT_ALIGNMENT = 16, /* of sp in a compiled method that has its frame */
    /* Without its option, only HotSpot's interpreter and entry stub have records and call Java. */
    HOTSPOT_INTERPRETER_FRAME = 80,
};

/* The frame in question, and the record that its frame pointer leads to. */
struct question {
    struct walk *walk;
    struct frame *frame;
    enum jit_frames promise;
    uint64_t fp;
    uint64_t saved_fp_slot, return_slot; /* from `fp` */
};

static struct site *return_site_in(struct walk *walk, uint64_t slot)
{
    return site_of(walk, memory_peek_word(walk, slot) & walk->code_address_mask, true);
}

static bool is_captured(const struct walk *walk, uint64_t slot)
{
    return region_from(walk->window, slot).size >= walk->arch->word_size;
}

/*
 * Whether the word in `slot` may be the function's return address. One that was left by an earlier
 * call from compiled code usually gives itself away: its callers have since been overwritten.
 */
static bool may_be_return_address(const struct question *question, uint64_t slot)
{
    struct walk *walk = question->walk;
    const struct site *callee = question->frame->site;
    uint64_t sp = slot + walk->arch->word_size;
    uint64_t fp = question->fp;
    for (;;) {
        struct site *site = return_site_in(walk, slot);
        if (!site || !call_can_lead_to(walk->sites, site, callee))
            return false;
        const struct step_rule *rule = site->rule;
        /* On CPUs with a link register, a slot does not tell where its frame ends. */
        if (slot > question->fp || !rule->is_plain || rule->is_presumed ||
            !walk->arch->pushed_by_call)
            return true;
        uint64_t cfa = (rule->cfa.base == walk->arch->sp ? sp : fp) + (uint64_t)rule->cfa.offset;
        slot = cfa + (uint64_t)rule->return_address.offset;
        if (cfa <= sp || !is_captured(walk, slot))
            return cfa > sp;
        if (rule->frame_pointer_slot) {
            uint64_t saved_at = cfa + (uint64_t)rule->frame_pointer_slot;
            /* It would lie where the record is, with some other register in place of fp. */
            if (slot == question->fp + question->return_slot && saved_at != question->fp)
                return false;
            fp = memory_peek_word(walk, saved_at);
        }
        sp = cfa;
        callee = site;
    }
}

/*
 * A function without a record has its return address somewhere below the outer function's. With
 * `beside_fp`, it is known to have saved the frame pointer next to that address.
 */
static bool may_hide_caller(const struct question *question, uint64_t from, bool beside_fp)
{
    struct walk *walk = question->walk;
    size_t word = walk->arch->word_size;
    uint64_t end = question->fp + MIN(question->saved_fp_slot, question->return_slot);
    for (uint64_t slot = from; slot < end && is_captured(walk, slot); slot += word) {
        if ((!beside_fp || memory_peek_word(walk, slot - word) == question->fp) &&
            may_be_return_address(question, slot))
            return true;
    }
    return false;
}

/* A compiled method without a record starts its frame with the frame pointer that it was given. */
static bool has_saved_same_record(struct walk *walk, uint64_t sp, uint64_t fp)
{
    size_t word = walk->arch->word_size;
    for (uint64_t slot = sp; slot < fp; slot += word) {
        if (memory_peek_word(walk, slot) == fp && return_site_in(walk, slot + word))
            return true;
    }
    return false;
}

/*
 * Whether the chain of records has one that only a method compiled with frames can own. A native
 * method always has a record, but it calls no other method.
 */
static bool shows_compiled_record(const struct question *question)
{
    struct walk *walk = question->walk;
    const struct site *callee = question->frame->site;
    for (uint64_t fp = question->fp; fp > walk->last_record_searched;) {
        walk->last_record_searched = fp;
        const struct site *caller = return_site_in(walk, fp + question->return_slot);
        uint64_t next = memory_peek_word(walk, fp + question->saved_fp_slot);
        if (!caller || next <= fp)
            return false;
        if (module_is_jit(caller->key.module) && next - fp < HOTSPOT_INTERPRETER_FRAME)
            return true;
        if (callee->jit_role == JIT_ROLE_METHOD && caller->jit_role == JIT_ROLE_METHOD &&
            return_site_in(walk, next + question->return_slot) &&
            !has_saved_same_record(walk, fp + (uint64_t)question->frame->rule->cfa.offset, next))
            return true;
        callee = caller;
        fp = next;
    }
    return false;
}

static bool is_promised(const struct question *question)
{
    return question->promise == JIT_FRAMES_ALL ||
           (question->promise == JIT_FRAMES_ALL_OR_NONE && question->walk->all_jit_frames_shown);
}

static bool body_owns_record(const struct question *question)
{
    struct walk *walk = question->walk;
    uint64_t sp = question->frame->sp ? question->frame->sp : question->frame[-1].cfa;
    if (is_promised(question))
        return true;
    if (question->promise != JIT_FRAMES_ALL_OR_NONE)
        return !may_hide_caller(question, sp, false);
    walk->all_jit_frames_shown = shows_compiled_record(question);
    return walk->all_jit_frames_shown || !may_hide_caller(question, sp, true);
}

/*
 * Inside its frame, a function's link register holds the return address in its frame record, or
 * that of its own last call. Any other return address there may be of a caller with no record.
 */
static bool link_register_agrees(const struct question *question)
{
    struct walk *walk = question->walk;
    const struct site *own = question->frame->site;
    uint64_t saved = memory_peek_word(walk, question->fp + question->return_slot);
    uint64_t link;
    if (!saved || !register_value(walk, walk_depth(walk), walk->arch->link_register, &link) ||
        !((link ^ saved) & walk->code_address_mask))
        return true;
    struct site *other = site_of(walk, link & walk->code_address_mask, true);
    return !other || !call_can_lead_to(walk->sites, other, own) ||
           (other->key.module == own->key.module && (!own->function_size || !other->function_size ||
                                                     own->function_start == other->function_start));
}

static bool is_near_entry(const struct site *site, uint64_t bytes)
{
    return site->function_size && site->address - site->function_start < bytes;
}

/*
 * Whether a return address on top of the stack is the function's own. Elsewhere than at its entry
 * it may be an old one, in a slot that the function has not used yet.
 */
static bool is_outside_frame(const struct question *question, bool has_pushed_fp)
{
    const struct site *site = question->frame->site;
    if (question->promise == JIT_FRAMES_SOME)
        return is_near_entry(site, 2) && site->address - site->function_start == has_pushed_fp;
    if (has_pushed_fp)
        return is_near_entry(site, LONGEST_PROLOGUE);
    if (question->promise != JIT_FRAMES_ALL_OR_NONE)
        return is_near_entry(site, SHORTEST_PROLOGUE);
    /* Of HotSpot's code, only the interpreter and some stubs misalign sp within a frame. */
    return question->frame->sp % HOTSPOT_ALIGNMENT &&
           (site->jit_role != JIT_ROLE_UNKNOWN || is_near_entry(site, LONGEST_PROLOGUE));
}

/* An interrupted function may be yet to set the frame pointer, or have restored it already. */
static bool confirm_interrupted(const struct question *question)
{
    struct walk *walk = question->walk;
    struct frame *frame = question->frame;
    if (!walk->arch->pushed_by_call)
        return link_register_agrees(question) && body_owns_record(question);
    if (question->fp == frame->sp)
        return true;
    uint64_t pushed = memory_peek_word(walk, frame->sp) == question->fp ? walk->arch->word_size : 0;
    if (may_be_return_address(question, frame->sp + pushed)) {
        if (!is_outside_frame(question, pushed))
            return false;
        frame->sp += pushed;
        frame->rule = site_second_rule(walk->sites, frame->site);
        return true;
    }
    if (question->promise == JIT_FRAMES_ALL_OR_NONE) {
        bool is_in_prologue = is_near_entry(frame->site, LONGEST_PROLOGUE);
        if ((is_in_prologue || !frame->site->function_size) &&
            may_hide_caller(question, frame->sp + HOTSPOT_SMALLEST_FRAME, !is_in_prologue))
            return false;
    }
    return body_owns_record(question);
}

/*
 * A caller that is left by sp needs that exactly. HotSpot's interpreter keeps it below its record,
 * so a word there that could be it leaves it in doubt.
 */
static bool may_misplace_caller(const struct question *question)
{
    struct walk *walk = question->walk;
    const struct jit_process *jit = question->frame->site->key.module->jit;
    if (question->promise != JIT_FRAMES_ALL_OR_NONE || (jit && !jit_process_is_live(jit)))
        return false;
    const struct site *caller = return_site_in(walk, question->fp + question->return_slot);
    if (!caller || !caller->key.module->page || caller->rule->cfa.base != walk->arch->sp)
        return false;
    uint64_t kept = memory_peek_word(walk, question->fp - walk->arch->word_size);
    return kept > question->fp + (uint64_t)question->frame->rule->cfa.offset &&
           memory_is_on_stack(walk, kept);
}

/*
 * Until a callee has built its frame, a function's own return address is on top of the stack.
 * Without its extent, that cannot be told from an old one.
 */
static bool confirm_promised_caller(struct walk *walk, struct frame *frame)
{
    bool is_at_entry = is_near_entry(frame->site, LONGEST_WAY_TO_FRAME_CALL);
    bool may_be_at_entry = !frame->site->function_size &&
                           frame[-1].site->key.module->kind == MODULE_FILE && walk_depth(walk) == 1;
    if (!(is_at_entry || may_be_at_entry) || !walk->arch->pushed_by_call ||
        !return_site_in(walk, frame->sp))
        return true;
    if (!is_at_entry)
        return walk_stop(walk, OUTCOME_NO_UNWIND_INFO);
    frame->rule = site_second_rule(walk->sites, frame->site);
    return true;
}

static enum jit_frames promise_for(const struct walk *walk, const struct site *site)
{
    enum jit_frames promise = walk->input->task->jit_frames;
    if (site->code && !site->code->view.is_fragment)
        return JIT_FRAMES_SOME;
    if (promise != JIT_FRAMES_IF_NAMED)
        return promise;
    return site->function_size ? JIT_FRAMES_ALL : JIT_FRAMES_SOME;
}

bool confirm_presumed_rule(struct walk *walk)
{
    struct frame *frame = array_last(walk->frames);
    const struct step_rule *rule = frame->rule;
    struct question question = {
        .walk = walk,
        .frame = frame,
        .promise = promise_for(walk, frame->site),
        .saved_fp_slot = (uint64_t)(rule->cfa.offset + rule->frame_pointer_slot),
        .return_slot = (uint64_t)(rule->cfa.offset + rule->return_address.offset),
    };
    bool was_promised = is_promised(&question);
    if (frame->site->key.is_return && question.promise == JIT_FRAMES_ALL)
        return confirm_promised_caller(walk, frame);
    if (!register_value(walk, walk_depth(walk), walk->arch->fp, &question.fp))
        return false;
    if (!(frame->site->key.is_return ? body_owns_record : confirm_interrupted)(&question) ||
        (frame->rule == rule && may_misplace_caller(&question)))
        return walk_stop(walk, OUTCOME_NO_UNWIND_INFO);
    /* Unless frames are promised, a value that points off this stack is mere data. */
    return was_promised || frame->rule != rule || memory_is_on_stack(walk, question.fp) ||
           walk_stop(walk, OUTCOME_NO_UNWIND_INFO);
}
