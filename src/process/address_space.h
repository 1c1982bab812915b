/*
 * The code mapped in a process, or in the kernel, at one moment. It is a persistent tree: a change
 * costs O(log n) and leaves every retained earlier state as it was, so workers unwind against old
 * states while the recording is read on. NULL is the empty space.
 *
 * Any thread may search a retained state. All other calls must be made one at a time.
 */
#pragma once

#include "process/module.h"

struct mapping {
    uint64_t start, end;
    uint64_t bias; /* a run-time address minus this is the offset in the module */
    const struct module *module;
    /* The process's anonymous module, if a load from its jitdumps may lie here; else NULL. */
    const struct module *jit;
    bool is_abandoned; /* there is a sign that its file has been unmapped */
};

struct address_space {
    struct mapping mapping;
    struct address_space *below, *above;
    uint32_t references;
    uint32_t priority;
    uint64_t fingerprint; /* valid at the root */
};

/* Replaces whatever the mapping overlaps; one with no module leaves a hole. */
void address_space_map(struct address_space **space, struct mapping mapping);

/* Gives the mappings that have a `jit` this one, as their module too if they are anonymous. */
void address_space_replace_jit(struct address_space **space, const struct module *jit);

void address_space_release(struct address_space *space);

static inline struct address_space *address_space_retain(struct address_space *space)
{
    if (space)
        space->references++;
    return space;
}

/* Some mapping that holds an address from `first` to `last`, or NULL. */
static inline const struct mapping *address_space_overlap(const struct address_space *space,
                                                          uint64_t first, uint64_t last)
{
    while (space && (last < space->mapping.start || first >= space->mapping.end))
        space = last < space->mapping.start ? space->below : space->above;
    return space ? &space->mapping : NULL;
}

static inline const struct mapping *address_space_find(const struct address_space *space,
                                                       uint64_t address)
{
    return address_space_overlap(space, address, address);
}

/* A hash of the mappings that have no `jit`. It is the same however they came about. */
static inline uint64_t address_space_fingerprint(const struct address_space *space)
{
    return space ? space->fingerprint : 0;
}

/* The end of the highest mapping; 0 if there is none. */
uint64_t address_space_end(const struct address_space *space);
