/* From a run-time address to its site. This runs for every frame, so it is always inlined. */
#pragma once

#include "unwind/walk_state.h"

/* `mapping` is the one that holds the key's address, or NULL. */
static inline __attribute__((always_inline)) struct site *
site_in_mapping(struct site_cache *sites, const struct mapping *mapping, struct site_key key,
                uint64_t time)
{
    if (mapping && mapping->jit) {
        struct site_key in_load = site_key_in_jit(sites, mapping, key, time);
        if (in_load.module != mapping->jit)
            return site_at(sites, in_load);
    }
    key.module = mapping ? mapping->module : sites->unmapped;
    key.offset -= mapping ? mapping->bias : 0;
    return site_at(sites, key);
}

static inline __attribute__((always_inline)) const struct mapping *mapping_at(struct walk *walk,
                                                                              uint64_t address)
{
    const struct mapping *mapping = walk->last_mapping;
    if (!mapping || address < mapping->start || address >= mapping->end)
        walk->last_mapping = mapping = address_space_find(walk->input->task->code, address);
    return mapping;
}

/* NULL for a return address that lies in no executable mapping. */
static inline __attribute__((always_inline)) struct site *site_of(struct walk *walk, uint64_t pc,
                                                                  bool is_return)
{
    uint64_t plain_pc = pc & ~(uint64_t)walk->arch->mode_bit;
    struct site_key key = {
        .offset = is_return ? pc : plain_pc, .arch = walk->arch, .is_return = is_return};
    /* A call can be the last instruction of its mapping, and a trampoline the first. */
    const struct mapping *mapping = mapping_at(walk, plain_pc - is_return);
    if (!mapping)
        mapping = mapping_at(walk, plain_pc);
    if (!mapping && is_return)
        return NULL;
    return site_in_mapping(walk->sites, mapping, key, walk->input->time);
}
