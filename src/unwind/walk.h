/* Unwinds the user stack of a sample that has registers and a dump. It always ends. */
#pragma once

#include "unwind/walk_state.h"

/* Appends the frames from `pc` and `sp` outwards, and sets all of `result` but its counts. */
void walk_user_stack(struct site_cache *sites, const struct walk_input *input, uint64_t pc,
                     uint64_t sp, struct frames *frames, struct walk_result *result);

/* The site of a run-time address; `mapping` is the one that holds it, or NULL. */
static inline struct site *site_in_mapping(struct site_cache *sites, const struct mapping *mapping,
                                           struct site_key key, uint64_t time)
{
    key.module = mapping ? mapping->module : sites->unmapped;
    key.offset -= mapping ? mapping->bias : 0;
    return site_at(sites,
                   key.module->kind == MODULE_ANONYMOUS ? site_key_in_jit(sites, key, time) : key);
}
