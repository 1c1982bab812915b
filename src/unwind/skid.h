/*
 * Samples of precise events. The CPU notes the pc of an instruction, but the registers and the
 * stack are from after it: directly after on recent Intel CPUs, and some way on elsewhere.
 */
#pragma once

#include "unwind/walk_state.h"

/* In the kernel, the user registers are those of the entry to it. */
static inline bool sample_has_skid(const struct walk_input *input)
{
    return input->sample->has_exact_ip && input->sample->mode == SAMPLE_MODE_USER &&
           input->arch->has_precise_events;
}

/* Its members are private. */
struct skid {
    struct site_cache *sites;
    const struct walk_input *input;
    uint64_t pc, sp;
    struct site *site;
    const struct sampled_instruction *instruction;
    size_t first_frame;
    /* For a walk that starts above the top word of the stack. */
    struct walk_input input_above;
    struct sample_record sample_above;
};

/* As walk_begin(), but false if there is nothing to walk. skid_end() follows either way. */
bool skid_begin(struct skid *skid, struct walk *walk, struct site_cache *sites,
                const struct walk_input *input, struct leaf leaf, struct frames *frames);

/*
 * As walk_end(), with NULL for a walk that was not begun. The leaf is the sampled pc, with the sp
 * and the rule that hold after it.
 */
void skid_end(const struct skid *skid, struct walk *walk, struct frames *frames,
              struct walk_result *result);
