/* From a run-time address to its site. */
#pragma once

#include "unwind/walk_state.h"

/* `key` has a run-time address as its offset, and `mapping` is the one that holds it, or NULL. */
static inline struct site_key key_in_mapping(struct site_cache *sites,
                                             const struct mapping *mapping, struct site_key key,
                                             uint64_t time)
{
    if (mapping && mapping->jit) {
        struct site_key in_load = site_key_in_jit(sites, mapping, key, time);
        if (in_load.module != mapping->jit)
            return in_load;
    }
    key.module = mapping ? mapping->module : sites->unmapped;
    key.offset -= mapping ? mapping->bias : 0;
    return key;
}

static inline struct site_key key_of_sampled_pc(struct site_cache *sites,
                                                const struct walk_input *input, uint64_t pc)
{
    pc &= ~(uint64_t)input->arch->mode_bit;
    return key_in_mapping(sites, address_space_find(input->task->code, pc),
                          (struct site_key){.offset = pc, .arch = input->arch}, input->time);
}

static inline const struct mapping *mapping_at(struct walk *walk, uint64_t address)
{
    const struct mapping *mapping = walk->last_mapping;
    if (!mapping || address < mapping->start || address >= mapping->end)
        walk->last_mapping = mapping = address_space_find(walk->input->task->code, address);
    return mapping;
}

/* Whether a return address has the same site at any time, within the walk's scope. */
static inline bool is_in_lasting_mapping(struct walk *walk, uint64_t pc)
{
    const struct mapping *mapping = mapping_at(walk, (pc & ~(uint64_t)walk->arch->mode_bit) - 1);
    return mapping && !mapping->jit;
}

/* NULL for a return address that lies in no executable mapping. */
static inline struct site *site_of(struct walk *walk, uint64_t pc, bool is_return)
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
    return site_at(walk->sites, key_in_mapping(walk->sites, mapping, key, walk->input->time));
}
