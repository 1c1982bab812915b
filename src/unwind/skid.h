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

/* As walk_user_stack(). The leaf is `pc`, with the sp and the rule that hold after it. */
void walk_after_skid(struct site_cache *sites, const struct walk_input *input, uint64_t pc,
                     uint64_t sp, struct frames *frames, struct walk_result *result);
