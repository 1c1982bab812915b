#include "unwind/walk.h"

#include "unwind/call_check.h"
#include "unwind/jit_frame.h"
#include "unwind/memory.h"
#include "unwind/module_code.h"
#include "unwind/planted.h"
#include "unwind/registers.h"
#include "unwind/skid.h"

enum {
    /* A signal frame with every vector register of any CPU is smaller than this. */
    LARGEST_SIGNAL_FRAME = 128 * 1024,
    SHORTEST_SYSTEM_CALL = 2, /* bytes */
    MOST_STALE_FRAMES = 4,
};

/* A caller as a rule gives it, before it is checked. */
struct caller {
    uint64_t pc; /* with its mode bit */
    uint64_t sp; /* 0 when not known */
};

static void push_frame(struct walk *walk, struct site *site, struct caller caller)
{
    array_push(walk->frames, (struct frame){.site = site,
                                            .rule = site->rule,
                                            .pc = caller.pc & ~(uint64_t)walk->arch->mode_bit,
                                            .sp = caller.sp});
}

static bool find_return_address(struct walk *walk, size_t depth, uint64_t *pc)
{
    const struct frame *frame = walk_frame(walk, depth);
    const struct step_rule *rule = frame->rule;
    if (rule->return_address.kind != RULE_UNSPECIFIED && rule->return_address.kind != RULE_SAME)
        return rule_value(walk, depth, &rule->return_address, pc);
    /* A frame that has made a call has overwritten its link register. */
    if (frame->site->key.is_return || rule->return_column == walk->arch->pc)
        return walk_stop(walk, OUTCOME_BAD_UNWIND_INFO);
    return register_value(walk, depth, rule->return_column, pc);
}

static bool apply_rule(struct walk *walk, size_t depth, struct caller *caller)
{
    struct frame *frame = walk_frame(walk, depth);
    const struct step_rule *rule = frame->rule;
    uint64_t base;
    if (!rule_value(walk, depth, &rule->cfa, &base) ||
        !offset_address(walk, base, rule->cfa_addend, &frame->cfa))
        return false;
    caller->sp = frame->cfa;
    if (rule->specified & REGISTER_BIT(walk->arch->sp)) {
        const struct rule *sp_rule = step_rule_for(rule, walk->arch->sp);
        if (sp_rule->kind == RULE_UNDEFINED)
            caller->sp = 0;
        else if (sp_rule->kind != RULE_SAME && !rule_value(walk, depth, sp_rule, &caller->sp))
            return false;
    }
    return find_return_address(walk, depth, &caller->pc);
}

/*
 * Frames rise, which is what ends every walk. Only an interrupted frame may have no size, and only
 * once may the chain move to another stack, of which the window holds nothing.
 */
static bool makes_progress(struct walk *walk, const struct frame *frame, struct caller caller)
{
    uint64_t from = frame->sp ? frame->sp : frame[-1].cfa;
    uint64_t to = caller.sp ? caller.sp : frame->cfa;
    bool rises = to > from || (to == from && !frame->site->key.is_return);
    if (rises && !(frame->rule->signal_frame && to - from > LARGEST_SIGNAL_FRAME))
        return true;
    if (walk->on_other_stack || region_from(walk->window, to).size)
        return false;
    walk->on_other_stack = true;
    return true;
}

static enum step reject(struct walk *walk, struct caller caller, enum outcome outcome,
                        const char *reason)
{
    const struct frame *frame = array_last(walk->frames);
    if (walk->input->trace)
        array_push(
            &walk->input->trace->rejections,
            (struct traced_rejection){(uint32_t)walk_depth(walk), frame->rule, caller.pc, reason});
    bool from_tables =
        frame->rule->method == METHOD_CFI || frame->rule->method == METHOD_EXCEPTION_TABLE;
    walk->outcome = from_tables || frame->rule->signal_frame ? outcome : OUTCOME_NO_UNWIND_INFO;
    return STEP_REJECTED;
}

/* For a frame that is left by CFI, the caller that its code gives. This is not traced. */
static bool caller_by_code(const struct walk *walk, size_t depth, struct caller *caller)
{
    struct frame *frame = walk_frame(walk, depth);
    if (frame->rule->method != METHOD_CFI)
        return false;
    struct walk_input untraced = *walk->input;
    untraced.trace = NULL;
    struct walk trial = *walk;
    trial.input = &untraced;
    const struct frame before = *frame;
    frame->rule = site_second_rule(walk->sites, frame->site);
    *caller = (struct caller){0};
    bool found = !frame->rule->stops && apply_rule(&trial, depth, caller);
    *frame = before;
    caller->pc &= walk->code_address_mask;
    return found && caller->sp > frame->sp;
}

/* Whether a frame was left by CFI, and its code gives another caller that checks out too. */
static bool code_disagrees(struct walk *walk, size_t depth)
{
    const struct frame *frame = walk_frame(walk, depth);
    struct caller caller;
    if (!caller_by_code(walk, depth, &caller) || caller.sp == frame[1].sp)
        return false;
    struct site *site = site_of(walk, caller.pc, true);
    return site && call_can_lead_to(walk->sites, site, frame->site);
}

/*
 * A call leads where the file says that it cannot if its target was patched in memory. That is the
 * only explanation left when CFI and code agree on the caller, and the frame itself is beyond
 * doubt.
 */
static bool call_was_diverted(struct walk *walk, const struct site *site, struct caller caller)
{
    size_t end = walk_depth(walk);
    const struct module *module = walk_frame(walk, end)->site->key.module;
    struct caller by_code;
    if (site->call.kind != CALL_DIRECT || sample_has_skid(walk->input) ||
        module->kind != MODULE_FILE || image_header(module->image)->is_unproven ||
        !caller_by_code(walk, end, &by_code) || by_code.sp != caller.sp || by_code.pc != caller.pc)
        return false;
    for (size_t depth = end - MIN(end, (size_t)MOST_STALE_FRAMES); depth < end; depth++) {
        if (walk_frame(walk, depth)->rule->is_presumed || code_disagrees(walk, depth))
            return false;
    }
    return true;
}

static enum step step(struct walk *walk)
{
    struct frame *frame = array_last(walk->frames);
    if (frame->rule->is_presumed && !confirm_presumed_rule(walk))
        return STEP_STOPPED;
    const struct step_rule *rule = frame->rule;
    struct caller caller;
    if (rule->stops) {
        walk->outcome = rule->outcome;
        return STEP_STOPPED;
    }
    if (!apply_rule(walk, walk_depth(walk), &caller))
        return STEP_STOPPED;
    caller.pc &= walk->code_address_mask;

    if (!makes_progress(walk, frame, caller))
        return reject(walk, caller, OUTCOME_BAD_UNWIND_INFO, "the stack would not rise");
    if (rule->method == METHOD_FRAME_POINTER && (frame->cfa & (walk->arch->word_size - 1U)))
        return reject(walk, caller, OUTCOME_BAD_UNWIND_INFO, "the frame pointer is misaligned");
    struct site *site = site_of(walk, caller.pc, !rule->signal_frame);
    if (!site)
        return reject(walk, caller, OUTCOME_UNMAPPED_PC, "it lies in no executable mapping");
    if (!rule->signal_frame && !call_can_lead_to(walk->sites, site, frame->site) &&
        !call_was_diverted(walk, site, caller))
        return reject(walk, caller, OUTCOME_BAD_UNWIND_INFO,
                      "it follows no call that can lead here");
    push_frame(walk, site, caller);
    return STEP_TAKEN;
}

static bool may_be_wrong_rule(const struct walk *walk, enum step last)
{
    if (array_last(walk->frames)->rule->is_presumed)
        return false;
    /* A CFA that an expression finds in the red zone was put there on purpose, as in OpenSSL. */
    if (last == STEP_STOPPED && walk->outcome == OUTCOME_BELOW_STACK)
        return array_last(walk->frames)->rule->cfa.kind == RULE_REGISTER;
    return last == STEP_REJECTED || walk->outcome == OUTCOME_UNKNOWN_REGISTER ||
           walk->outcome == OUTCOME_BAD_UNWIND_INFO || walk->outcome == OUTCOME_NO_UNWIND_INFO;
}

static bool is_new_thread(const struct walk *walk)
{
    uint64_t result;
    return walk_frame(walk, 0)->site->returns_from_clone &&
           sampled_register(walk->input->sample, walk->arch, walk->arch->system_call_result,
                            &result) &&
           result == 0;
}

static bool can_begin(struct walk *walk)
{
    const struct frame *leaf = walk_frame(walk, 0);
    if (!leaf->sp)
        return walk_stop(walk, OUTCOME_UNKNOWN_REGISTER);
    return !is_new_thread(walk) || walk_stop(walk, OUTCOME_COMPLETE);
}

/* Where the tables are wrong the code may still tell. If it does not, the first outcome stands. */
static bool step_by_second_rule(struct walk *walk)
{
    struct frame *frame = array_last(walk->frames);
    const struct frame before = *frame;
    enum outcome outcome = walk->outcome;
    frame->rule = site_second_rule(walk->sites, frame->site);
    if (step(walk) == STEP_TAKEN)
        return true;
    if (!frame->rule->stops || walk->outcome == OUTCOME_NO_UNWIND_INFO) {
        *frame = before;
        walk->outcome = outcome;
    }
    return false;
}

/* In the kernel, a signal return's pc is just past the trampoline, where a function may start. */
static bool step_as_signal_return(struct walk *walk)
{
    struct frame *leaf = walk_frame(walk, 0);
    const struct site *site = leaf->site;
    uint64_t length = MAX(walk->arch->code_alignment, SHORTEST_SYSTEM_CALL);
    struct row row;
    if (walk_depth(walk) || walk->input->sample->mode != SAMPLE_MODE_KERNEL || !site->code ||
        site->rule->signal_frame ||
        !walk->arch->signal_row(&site->code->view, site->address - length, &row))
        return false;
    leaf->pc -= length;
    leaf->site = site_of(walk, leaf->pc, false);
    leaf->rule = leaf->site->rule;
    return step(walk) == STEP_TAKEN;
}

/* After a rejected step. The first rule is the one that the frame still has. */
static bool is_first_of_fiber(struct walk *walk)
{
    struct frame *frame = array_last(walk->frames);
    struct walk trial = *walk;
    struct caller caller;
    return frame->rule->is_plain && apply_rule(&trial, walk_depth(walk), &caller) &&
           caller.sp > frame->sp &&
           end_at_planted_return(&trial, caller.pc & walk->code_address_mask);
}

static enum step step_by_any_means(struct walk *walk)
{
    if (walk_depth(walk) >= WALK_MAX_FRAMES) {
        walk->outcome = OUTCOME_BAD_UNWIND_INFO;
        return STEP_STOPPED;
    }
    enum step first = step(walk);
    if (first == STEP_TAKEN || (may_be_wrong_rule(walk, first) &&
                                (step_by_second_rule(walk) || step_as_signal_return(walk))))
        return STEP_TAKEN;
    if (first != STEP_REJECTED || !is_first_of_fiber(walk))
        return first;
    walk->outcome = OUTCOME_COMPLETE;
    return STEP_STOPPED;
}

bool walk_step(struct walk *walk)
{
    if (walk->last_step == STEP_TAKEN)
        walk->last_step = step_by_any_means(walk);
    return walk->last_step == STEP_TAKEN;
}

static void withdraw_callers(struct walk *walk, size_t depth, const char *reason)
{
    if (walk->input->trace)
        trace_forget_above(walk->input->trace, depth);
    struct frame *frame = walk_frame(walk, depth);
    walk->frames->count = walk->first_frame + depth + 1;
    walk->on_other_stack = false;
    reject(walk, (struct caller){.pc = frame[1].pc}, OUTCOME_BAD_UNWIND_INFO, reason);
}

/* If the code disagrees, goes back to that frame and gives it the rule from the code. */
static bool withdraw_callers_if_false(struct walk *walk, size_t depth)
{
    if (!code_disagrees(walk, depth))
        return false;
    withdraw_callers(walk, depth, "the code shows that it is an old return address");
    struct frame *frame = walk_frame(walk, depth);
    frame->rule = site_second_rule(walk->sites, frame->site);
    return true;
}

/* Whether the leaf seems to have been called by its own function, but not by name. */
static bool leaf_returns_to_itself(const struct walk *walk)
{
    const struct site *leaf = walk_frame(walk, 0)->site;
    const struct site *caller = walk_frame(walk, 1)->site;
    return caller->function_start == leaf->function_start &&
           caller->key.module == leaf->key.module && caller->call.target != leaf->function_start;
}

/*
 * False CFI can point at an old return address, which passes the checks if its call may lead
 * anywhere. It shows as a function that calls itself, or as a dead end soon after.
 */
static bool withdraw_stale_frames(struct walk *walk)
{
    size_t end = walk_depth(walk);
    if (end && leaf_returns_to_itself(walk) && withdraw_callers_if_false(walk, 0))
        return true;
    if (walk->last_step != STEP_REJECTED || walk->outcome == OUTCOME_NO_UNWIND_INFO)
        return false;
    for (size_t depth = end - MIN(end, (size_t)MOST_STALE_FRAMES); depth < end; depth++) {
        if (walk_frame(walk, depth)->site->is_overwritten) {
            withdraw_callers(walk, depth, "a throw has written it there");
            return false;
        }
        if (withdraw_callers_if_false(walk, depth))
            return true;
    }
    return false;
}

/* No recording holds the mask of an authentication code, but no address is above the highest. */
static uint64_t code_address_mask(const struct walk_input *input, uint64_t sp)
{
    if (!input->arch->signs_pointers)
        return UINT64_MAX;
    return UINT64_MAX >> __builtin_clzll(sp | address_space_end(input->task->code) | 1);
}

/* Only the target of a retpoline's jump tells whether a frame is in place, so start from there. */
static void push_leaf(struct walk *walk, struct site *site, struct caller sampled)
{
    struct caller target = {.sp = sampled.sp +
                                  (site->retpoline.has_pushed ? walk->arch->word_size : 0)};
    if (site->is_in_retpoline && site->retpoline.target != NO_REGISTER &&
        sampled_register(walk->input->sample, walk->arch, site->retpoline.target, &target.pc)) {
        struct site *target_site = site_of(walk, target.pc, false);
        if (target_site->code && !target_site->rule->stops) {
            push_frame(walk, target_site, target);
            return;
        }
    }
    push_frame(walk, site, sampled);
}

void walk_begin(struct walk *walk, struct site_cache *sites, const struct walk_input *input,
                struct leaf leaf, struct frames *frames)
{
    uint64_t sp = leaf.sp;
    const struct sample_record *sample = input->sample;
    size_t size = MIN(sample->stack.size, input->stack_limit);
    *walk = (struct walk){
        .input = input,
        .arch = input->arch,
        .sites = sites,
        .frames = frames,
        .first_frame = frames->count,
        .leaf = leaf,
        .window = {sample->stack.data, (size_t)MIN(size, UINT64_MAX - sp), sp},
        .window_is_full = size >= MIN(sample->stack_capacity, input->stack_limit),
        .needed_end = sp,
        .highest_address = low_bytes(UINT64_MAX, input->arch->word_size),
        .code_address_mask = code_address_mask(input, sp),
        .budget = WALK_BUDGET,
    };
    push_leaf(walk, leaf.site, (struct caller){leaf.pc, sp});
    walk->last_step = can_begin(walk) ? STEP_TAKEN : STEP_STOPPED;
}

void walk_end(struct walk *walk, struct walk_result *result)
{
    if (withdraw_stale_frames(walk)) {
        walk->last_step = STEP_TAKEN;
        while (walk_step(walk))
            continue;
    }
    if (walk->leaf.site->is_in_retpoline) {
        walk_frame(walk, 0)->site = walk->leaf.site;
        walk_frame(walk, 0)->pc = walk->leaf.pc;
    }
    result->outcome = walk->outcome;
    result->window_start = walk->window.address;
    result->window_end = walk->window.address + walk->window.size;
    result->needed_end = walk->needed_end;
}
