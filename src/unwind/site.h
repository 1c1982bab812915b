/*
 * A site is one address in one module, as a sampled pc or as a return address, with all that the
 * walk needs to know about it. That is worked out once and shared by all threads, processes and
 * recordings. Sites and rules live as long as the store's caches.
 */
#pragma once

#include "analysis/analysis.h"
#include "base/numbers.h"
#include "process/module.h"
#include "unwind/outcome.h"

#include <stdatomic.h>

/*
 * What nearly every rule comes to: the CFA is sp or fp plus a whole number of words, and the return
 * address lies within the frame.
 */
struct routine_step {
    int32_t cfa_offset;    /* 0 if the rule is not such a one */
    int32_t return_offset; /* from the CFA */
    int32_t fp_offset;     /* likewise, where it saves fp; 0 unless that is in the frame */
    bool is_from_fp;
    bool keeps_fp;    /* its caller has the same */
    bool is_presumed; /* as in its rule, and only from fp */
};

/* A row in compact form, or the reason why there is none. */
struct step_rule {
    enum method method;
    bool stops;           /* there is no step to make, and `outcome` says why */
    enum outcome outcome; /* OUTCOME_COMPLETE in an outermost frame */
    bool signal_frame;
    bool is_presumed; /* from the convention for frame records, not from the code */
    bool is_plain;    /* the CFA is sp or fp plus an offset, with the return address beside it */
    struct routine_step routine;
    int64_t frame_pointer_slot; /* where it saves fp, from the CFA; 0 if not so */
    struct rule cfa;
    int64_t cfa_addend;
    uint8_t return_column;
    struct rule return_address;
    register_set specified;
    struct rule registers[]; /* one for each bit of `specified` */
};

static inline const struct rule *step_rule_for(const struct step_rule *rule, unsigned number)
{
    return &rule->registers[count_bits(rule->specified & (REGISTER_BIT(number) - 1))];
}

/* What a perf map's name says of JIT code without bytes. */
enum __attribute__((packed)) jit_role {
    JIT_ROLE_UNKNOWN,
    JIT_ROLE_METHOD,   /* it has its class in its name, unlike a runtime's own code */
    JIT_ROLE_DISPATCH, /* HotSpot's stubs that jump through a table of methods */
};

struct site_key {
    const struct module *module;
    uint64_t offset;         /* with the mode bit, for a return address */
    const struct arch *arch; /* NULL for a site that is only named and never unwound */
    bool is_return;
};

struct site {
    struct site_key key;
    const struct step_rule *rule; /* NULL without an arch */
    /* Shared by the sites of one function if its extent is known, and else this site's own. */
    uint64_t function;
    uint32_t id;             /* dense within the store */
    bool follows_no_call;    /* a return address that was planted, such as a trampoline's */
    bool returns_from_clone; /* a new thread starts here, with 0 as the result */
    bool is_in_retpoline;
    struct retpoline retpoline;
    bool is_overwritten; /* as in its row */
    enum jit_role jit_role;
    struct call_site call;    /* before a return address */
    uint64_t function_start;  /* without the mode bit; 0 when not known */
    uint64_t function_size;   /* 0 when not known, as with .ARM.exidx */
    uint64_t address;         /* the module's own, with the mode bit */
    struct module_code *code; /* NULL if the module's bytes are not to be had */

    /* Worked out when first needed. Threads that race store the same value. */
    _Atomic(const struct step_rule *) second_rule;
    _Atomic(const struct sampled_instruction *) instruction; /* see skid.c */
    _Atomic register_set restored_registers;                 /* see SITE_RESTORED_KNOWN */
};

#define SITE_RESTORED_KNOWN REGISTER_BIT(63)

/* An address within the instruction that is running: for a caller, that is its call. */
static inline uint64_t site_running_address(const struct site *site)
{
    return (site->address & ~(uint64_t)site->key.arch->mode_bit) - site->key.is_return;
}

/* The module offset to look names up at: a caller is named by its call instruction. */
static inline uint64_t site_name_offset(const struct site *site)
{
    uint64_t mode_bit = site->key.arch ? site->key.arch->mode_bit : 0;
    return (site->key.offset & ~mode_bit) - (site->key.is_return && !site->follows_no_call);
}

/* Added to the offset of a site whose file is not believed, so that the file gives it no name. */
#define SITE_DISTRUSTED (UINT64_C(1) << 62)

/* One of the site's offsets, as users are to see it. */
static inline uint64_t site_shown_offset(const struct site *site, uint64_t offset)
{
    return site->key.module->kind == MODULE_FILE ? offset & ~SITE_DISTRUSTED : offset;
}
