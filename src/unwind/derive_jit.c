#include "unwind/derive_jit.h"

#include "arch/code.h"
#include "arch/fixed_rows.h"
#include "base/text.h"
#include "process/jit.h"
#include "unwind/jit_frame.h"
#include "unwind/module_code.h"

void derive_from_frame_pointer(const struct site *site, struct derivation *derivation)
{
    derivation->row = (struct row){0};
    derivation->method = METHOD_FRAME_POINTER;
    derivation->is_presumed = true;
    frame_record_row(site->key.arch, &derivation->row);
}

static bool has_promised_frames(const struct module *module)
{
    return module_is_jit(module) &&
           runtime_jit_frames(jit_process_runtimes(module->jit)) == JIT_FRAMES_ALL;
}

static bool is_from_sp(const struct site *site, struct rule cfa)
{
    return cfa.kind == RULE_REGISTER && cfa.base == site->key.arch->sp;
}

/* Whether the function has been interrupted before its frame record is in place, or after. */
static bool is_outside_record(const struct site *site, struct rule cfa)
{
    return !site->key.is_return && is_from_sp(site, cfa) &&
           cfa.offset <= 2 * (int64_t)site->key.arch->word_size;
}

/* V8's baseline code has its frame built by a call, so its own instructions mislead. */
bool overlooks_promised_record(const struct site *site, struct rule cfa)
{
    bool may_be_that_call = site->address - site->function_start < LONGEST_WAY_TO_FRAME_CALL;
    return has_promised_frames(site->key.module) && is_from_sp(site, cfa) &&
           !is_outside_record(site, cfa) && !may_be_that_call;
}

static bool is_named_entry(const struct module *module, uint64_t address)
{
    struct jit_range function = jit_claim_at(module, address).extent;
    return function.size && function.start == address;
}

static enum jit_role role_of(const char *name)
{
    if (strpbrk(name, ".;"))
        return JIT_ROLE_METHOD;
    return starts_with(name, "vtable ") || starts_with(name, "itable ") ? JIT_ROLE_DISPATCH
                                                                        : JIT_ROLE_UNKNOWN;
}

void derive_without_bytes(struct site *site, struct derivation *derivation)
{
    const struct module *module = site->key.module;
    uint64_t address = without_mode(site->key.arch, site->address);
    if (site->key.is_return && is_named_entry(module, address))
        site->call.kind = CALL_NONE;
    struct jit_claim claim = jit_claim_at(module, site_running_address(site));
    if (claim.extent.size) {
        site->function_start = claim.extent.start;
        site->function_size = claim.extent.size;
    }
    site->jit_role = claim.name ? role_of(claim.name) : JIT_ROLE_UNKNOWN;
    derive_from_frame_pointer(site, derivation);
}

/* Whether the code shows that a sample is inside a frame, and not before a call that builds one. */
static bool is_inside_record(const struct site *site, struct rule cfa)
{
    if (site->key.is_return || cfa.kind != RULE_REGISTER || cfa.base != site->key.arch->fp)
        return false;
    struct code_reader reader = {.code = &site->code->view, .flow_only = true};
    struct instruction next;
    for (uint64_t at = site->address; at - site->address < LONGEST_WAY_TO_FRAME_CALL;
         at += next.length) {
        if (!read_instruction(&reader, at, &next) || is_call(&next))
            return false;
        if (next.flow != FLOW_NEXT)
            break;
    }
    return true;
}

/* The code was read after the sample, so where it gives no rule it proves nothing either. */
void derive_from_capture(struct site *site, struct derivation *derivation)
{
    const struct code_view *view = &site->code->view;
    derive_without_bytes(site, derivation);
    if (site->call.kind == CALL_NONE)
        return;
    struct derivation by_code = {0};
    if (site->key.is_return && analyse_call_site(view, site->address).kind == CALL_NONE &&
        !(view->arch->resumes_interpreter && view->arch->resumes_interpreter(view, site->address)))
        site->call.kind = CALL_UNSEEN;
    else if (derive_from_code(site, &by_code) && !by_code.stops &&
             (!has_promised_frames(site->key.module) || is_outside_record(site, by_code.row.cfa) ||
              is_inside_record(site, by_code.row.cfa)))
        *derivation = by_code;
}

bool derive_second_jit_rule(const struct site *site, struct derivation *derivation)
{
    const struct arch *arch = site->key.arch;
    if (site->rule->is_presumed && arch->pushed_by_call) {
        derivation->method = METHOD_FRAME_POINTER;
        entry_row(arch, &derivation->row);
        return true;
    }
    if (!has_promised_frames(site->key.module) || !is_outside_record(site, site->rule->cfa) ||
        site->rule->cfa.offset != arch->pushed_by_call)
        return false;
    derive_from_frame_pointer(site, derivation);
    return true;
}
