#include "unwind/skid.h"

#include "arch/code.h"
#include "base/numbers.h"
#include "unwind/module_code.h"
#include "unwind/walk.h"

/* What a walk needs to know of the instruction at a sampled pc. */
struct sampled_instruction {
    uint8_t length; /* 0 if its bytes are not to be had */
    uint8_t flow;   /* enum flow */
};

static const struct sampled_instruction *instruction_at(struct site_cache *sites, struct site *site)
{
    if (site->instruction)
        return site->instruction;
    struct sampled_instruction *sampled = arena_allocate(&sites->arena, sizeof *sampled);
    struct instruction decoded;
    if (site->code &&
        read_instruction(&(struct code_reader){.code = &site->code->view}, site->address, &decoded))
        *sampled = (struct sampled_instruction){decoded.length, decoded.flow};
    site->instruction = sampled;
    return sampled;
}

/* Walks as if the word at sp had not been pushed. */
static void walk_above_top_word(struct site_cache *sites, const struct walk_input *input,
                                uint64_t pc, uint64_t sp, struct frames *frames,
                                struct walk_result *result)
{
    uint32_t word = input->arch->word_size;
    struct sample_record sample = *input->sample;
    struct walk_input above = *input;
    sample.stack = (struct bytes){sample.stack.data + word, sample.stack.size - word};
    sample.stack_capacity -= word;
    above.stack_limit -= word;
    above.sample = &sample;
    walk_user_stack(sites, &above, pc, sp + word, frames, result);
    result->window_start = sp;
}

void walk_after_skid(struct site_cache *sites, const struct walk_input *input, uint64_t pc,
                     uint64_t sp, struct frames *frames, struct walk_result *result)
{
    struct site *site =
        site_in_mapping(sites, address_space_find(input->task->code, pc),
                        (struct site_key){.offset = pc, .arch = input->arch}, input->time);
    const struct sampled_instruction *instruction = instruction_at(sites, site);
    enum flow flow = instruction->flow;
    size_t first = frames->count;
    if ((flow == FLOW_CALL || flow == FLOW_CALL_INDIRECT) &&
        MIN(input->sample->stack.size, input->stack_limit) >= input->arch->word_size)
        walk_above_top_word(sites, input, pc, sp, frames, result);
    else
        walk_user_stack(sites, input, pc + (flow == FLOW_NEXT ? instruction->length : 0), sp,
                        frames, result);
    frames->items[first].site = site;
    frames->items[first].pc = pc;
    bool is_refused =
        result->outcome == OUTCOME_BAD_UNWIND_INFO || result->outcome == OUTCOME_UNMAPPED_PC;
    if (flow == FLOW_RETURN ||
        (is_refused && frames->count == first + 1 && !frames->items[first].rule->stops)) {
        frames->count = first + 1;
        result->outcome = OUTCOME_SKID;
    }
}
