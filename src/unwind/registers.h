/*
 * Register values on demand. A walk carries only sp and pc from frame to frame. Any other register
 * is found when a rule asks for it, by looking through the callees for the one that saved it, so a
 * slot that cannot be read matters only if its value is needed.
 */
#pragma once

#include "unwind/walk_state.h"

/* A register's value in the sample itself; false if it was not recorded. */
bool sampled_register(const struct sample_record *sample, const struct arch *arch, unsigned number,
                      uint64_t *value);

/* These return false and set the walk's outcome if the value is not to be had. */

bool register_value(struct walk *walk, size_t depth, uint64_t number, uint64_t *value);

/* What a rule of the frame at `depth` gives: its CFA, or a register's value in its caller. */
bool rule_value(struct walk *walk, size_t depth, const struct rule *rule, uint64_t *value);
