/*
 * Kernel work that a program does not ask for: interrupts, the preemption that follows them, and
 * page faults. Its cost follows the machine's load and memory, and comes in bursts that no few
 * baselines foretell: it can take 0.3% of one run and 22% of the next.
 */
#pragma once

#include "compare/call_tree.h"

/* By node, whether it is such work; NULL if none is. The caller frees it. */
bool *interruptions_find(const struct call_tree *tree);
