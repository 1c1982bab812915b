/*
 * Work whose cost depends on the machine and not on the program: interrupts, preemption and the
 * wait after it, and the kernel's page allocator, which in a virtual machine sometimes waits for
 * the host. The rest of a page fault's cost depends on the number of faults, so it is the program's
 * own.
 */
#pragma once

#include "compare/run.h"
#include "profile/call_tree.h"

/*
 * By node, whether it is such work; the caller frees it. `runs` are the tree's sources. If one of
 * them is mostly interrupts, then those are its subject, and only waits for a CPU are marked.
 */
bool *interruptions_find(const struct call_tree *tree, const struct measured_run *runs);
