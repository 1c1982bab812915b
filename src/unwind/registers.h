/*
 * Register values on demand. A walk carries only sp and pc from frame to frame. Any other register
 * is found when a rule asks for it, by looking through the callees for the one that saved it, so a
 * slot that cannot be read matters only if its value is needed.
 */
#pragma once

#include "base/numbers.h"
#include "unwind/walk_state.h"

/* A register's value in the sample itself; false if it was not recorded. */
static inline bool sampled_register(const struct sample_record *sample, const struct arch *arch,
                                    unsigned number, uint64_t *value)
{
    if (!arch->register_names[number])
        return false;
    uint64_t bit = (uint64_t)1 << arch->perf_register[number];
    size_t slot = count_bits(sample->register_mask & (bit - 1));
    if (!(sample->register_mask & bit) || slot >= sample->registers.count)
        return false;
    uint64_t recorded = words_get(sample->registers, slot);
    *value = low_bytes(recorded, arch->word_size);
    /* A kernel that was interrupted reports the user registers that it had not saved as -1. */
    return recorded != UINT64_MAX || sample->mode != SAMPLE_MODE_KERNEL;
}

/* These return false and set the walk's outcome if the value is not to be had. */

bool register_value(struct walk *walk, size_t depth, uint64_t number, uint64_t *value);

/* What a rule of the frame at `depth` gives: its CFA, or a register's value in its caller. */
bool rule_value(struct walk *walk, size_t depth, const struct rule *rule, uint64_t *value);
