#include "unwind/skid.h"

#include "arch/code.h"
#include "base/numbers.h"
#include "unwind/module_code.h"
#include "unwind/registers.h"
#include "unwind/tail_calls.h"
#include "unwind/walk.h"

enum {
    LONGEST_CALL = 8, /* bytes */
    /* A walk that starts from a stale word seldom gets further than this. */
    MOST_STALE_CALLERS = 4,
};

/* What a walk needs to know of the instruction at a sampled pc. */
struct sampled_instruction {
    uint8_t length;     /* 0 if its bytes are not to be had */
    uint8_t flow;       /* enum flow */
    const char *import; /* where it leads, if it is part of a PLT entry */
};

static struct sampled_instruction decode_instruction(const struct site *site)
{
    struct instruction decoded;
    const struct code_view *view = site->code ? &site->code->view : NULL;
    if (!view || !read_instruction(&(struct code_reader){.code = view, .flow_only = true},
                                   site->address, &decoded))
        return (struct sampled_instruction){0};
    return (struct sampled_instruction){decoded.length, decoded.flow,
                                        view->import_at(view, site->address)};
}

static const struct sampled_instruction *instruction_at(struct site_cache *sites, struct site *site)
{
    if (!site->instruction) {
        struct sampled_instruction *instruction =
            arena_allocate(&sites->arena, sizeof *instruction);
        *instruction = decode_instruction(site);
        site->instruction = instruction;
    }
    return site->instruction;
}

/* Whether the top of the stack is the return address of a call that the sampled function made. */
static bool has_just_called(const struct skid *skid)
{
    const struct walk_input *input = skid->input;
    const struct sampled_instruction *instruction = skid->instruction;
    size_t word = input->arch->word_size;
    if ((instruction->length && instruction->flow == FLOW_NEXT) ||
        MIN(input->sample->stack.size, input->stack_limit) < word)
        return false;
    uint64_t distance = load_little_endian(input->sample->stack.data, word) - skid->pc;
    /* Code without bytes makes calls too, and so does a retpoline, which decodes as a jump. */
    if (instruction->flow != FLOW_CALL && instruction->flow != FLOW_CALL_INDIRECT)
        return instruction->length ? distance == instruction->length : distance - 1 < LONGEST_CALL;
    /* The stack is copied last of all, and by then the function may have made its next call. */
    const struct site *site = skid->site;
    return distance == instruction->length ||
           site->address + distance - site->function_start < site->function_size;
}

/* Walks as if the word at sp had not been pushed. */
static void begin_above_top_word(struct skid *skid, struct walk *walk, struct frames *frames)
{
    uint32_t word = skid->input->arch->word_size;
    struct sample_record *sample = &skid->sample_above;
    *sample = *skid->input->sample;
    sample->stack = (struct bytes){sample->stack.data + word, sample->stack.size - word};
    sample->stack_capacity -= word;
    skid->input_above = *skid->input;
    skid->input_above.stack_limit -= word;
    skid->input_above.sample = sample;
    walk_begin(walk, skid->sites, &skid->input_above,
               (struct leaf){skid->site, skid->pc, skid->sp + word}, frames);
}

/* Whether the walk ended as one does that has taken another function's words for its own. */
static bool met_dead_end(const struct frame *chain, size_t callers, enum outcome outcome)
{
    const struct frame *last = &chain[callers];
    if (callers > MOST_STALE_CALLERS || !last->rule || last->rule->stops || last->rule->is_presumed)
        return false;
    /* A signal frame really leads to another stack. A frame pointer that does is mere data. */
    if (outcome == OUTCOME_OTHER_STACK)
        return !(callers && last[-1].rule->signal_frame) && last->rule->cfa.kind == RULE_REGISTER &&
               last->rule->cfa.base != last->site->key.arch->sp;
    return outcome == OUTCOME_BAD_UNWIND_INFO || outcome == OUTCOME_UNMAPPED_PC ||
           outcome == OUTCOME_NO_UNWIND_INFO;
}

/* Why the first caller cannot be the leaf's; NULL if it can. */
static const char *objection_to(const struct skid *skid, const struct frame *chain, size_t callers,
                                enum outcome outcome)
{
    const struct site *leaf = skid->site;
    const struct site *caller = chain[1].site;
    if (caller->call.kind == CALL_DIRECT && caller->key.module == leaf->key.module &&
        caller->call.target == leaf->function_start)
        return NULL;
    if (met_dead_end(chain, callers, outcome))
        return "it leads to a dead end";
    /* The rule of longjmp gives the place that it jumps to, and not its caller. */
    if (chain->rule->return_address.kind == RULE_AT_CFA &&
        !tail_calls_lead_to(skid->sites, caller, leaf, skid->instruction->import))
        return "its call is to another function";
    return NULL;
}

static bool belongs_to_stack(const struct skid *skid, const struct frame *chain, size_t callers,
                             enum outcome outcome)
{
    if (!callers)
        return !met_dead_end(chain, 0, outcome);
    const char *objection = objection_to(skid, chain, callers, outcome);
    struct walk_trace *trace = skid->input->trace;
    if (objection && trace) {
        trace_forget_above(trace, 0);
        array_push(&trace->rejections,
                   (struct traced_rejection){0, chain->rule, chain[1].pc, objection});
    }
    return !objection;
}

/* After `ret` or a signal's return, the way to the caller lies under sp, outside the dump. */
static bool has_left_frame(const struct skid *skid)
{
    return skid->instruction->flow == FLOW_RETURN ||
           (skid->instruction->flow == FLOW_SYSTEM_CALL && skid->site->rule->signal_frame);
}

/* The `ret` that ends a retpoline is a jump, and a register still says where to. */
static bool has_jumped_by_return(const struct skid *skid, uint64_t *target)
{
    const struct site *site = skid->site;
    return skid->instruction->flow == FLOW_RETURN && site->is_in_retpoline &&
           site->retpoline.target != NO_REGISTER &&
           sampled_register(skid->input->sample, skid->input->arch, site->retpoline.target, target);
}

bool skid_begin(struct skid *skid, struct walk *walk, struct site_cache *sites,
                const struct walk_input *input, struct leaf leaf, struct frames *frames)
{
    uint64_t pc = leaf.pc;
    *skid = (struct skid){sites,
                          input,
                          pc,
                          leaf.sp,
                          leaf.site,
                          instruction_at(sites, leaf.site),
                          .first_frame = frames->count};

    /* A jump changes nothing that a rule reads, so its own rule still holds. */
    uint64_t next = skid->instruction->flow == FLOW_NEXT ? pc + skid->instruction->length : pc;
    if (has_just_called(skid))
        begin_above_top_word(skid, walk, frames);
    else if (has_jumped_by_return(skid, &next) || !has_left_frame(skid))
        walk_begin(
            walk, sites, input,
            (struct leaf){site_at(sites, key_of_sampled_pc(sites, input, next)), next, leaf.sp},
            frames);
    else
        return false;
    return true;
}

void skid_end(const struct skid *skid, struct walk *walk, struct frames *frames,
              struct walk_result *result)
{
    static const struct step_rule no_step = {.stops = true, .outcome = OUTCOME_SKID};
    const struct walk_input *input = skid->input;
    if (walk) {
        walk_end(walk, result);
    } else {
        array_push(frames, (struct frame){0});
        result->needed_end = skid->sp;
        result->window_end =
            add_saturating(skid->sp, MIN(input->sample->stack.size, input->stack_limit));
    }
    result->window_start = skid->sp;

    struct frame *leaf = &frames->items[skid->first_frame];
    size_t callers = frames->count - skid->first_frame - 1;
    if (!walk || !belongs_to_stack(skid, leaf, callers, result->outcome)) {
        *leaf = (struct frame){.rule = &no_step, .sp = skid->sp};
        frames->count = skid->first_frame + 1;
        result->outcome = OUTCOME_SKID;
    }
    leaf->site = skid->site;
    leaf->pc = skid->pc;
    if (input->trace)
        input->trace->has_skid = true;
}
