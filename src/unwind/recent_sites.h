/*
 * One thread's shortcut from a run-time address to its site, which saves the search for the mapping
 * and for the site. It may forget anything. JIT code is left out, since its sites depend on time.
 */
#pragma once

#include "process/address_space.h"
#include "unwind/site.h"

enum {
    RECENT_SITE_BITS = 11,
};

/* For `callee`, when the call may lead anywhere. No site has it as its `function`. */
#define ANY_CALLEE 0

/* It fills one cache line, with all that a routine step needs. */
struct recent_site {
    uint64_t pc;
    uint64_t scope;
    struct site *site;
    /* The rest is only for the callers in a walk. */
    uint64_t callee; /* a `function` that the call before `pc` is known to lead to */
    /* Copied from the site. */
    uint64_t function;
    const struct step_rule *rule;
    struct routine_step step;
};

struct recent_sites {
    struct recent_site entries[1 << RECENT_SITE_BITS];
};

/*
 * Equal wherever equal addresses have equal sites, and never 0. `kind` is any pointer that stands
 * for the rest of the sites' keys.
 */
static inline uint64_t scope_of(const struct address_space *code, const void *kind, bool is_return)
{
    return (address_space_fingerprint(code) + (uintptr_t)kind) << 2 | (uint64_t)is_return << 1 | 1;
}

/* The only entry that can hold the address. */
static inline struct recent_site *recent_site_for(struct recent_sites *recent, uint64_t scope,
                                                  uint64_t pc)
{
    return &recent->entries[(pc + scope) * 0x9e3779b97f4a7c15U >> (64 - RECENT_SITE_BITS)];
}
