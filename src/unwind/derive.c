#include "unwind/derive.h"

#include "analysis/go.h"
#include "arch/code.h"
#include "arch/fixed_rows.h"
#include "cfi/interpreter.h"
#include "unwind/derive_jit.h"
#include "unwind/module_code.h"

bool module_has_code(const struct site_key *key, enum outcome *outcome)
{
    static const enum outcome by_state[] = {
        [IMAGE_USABLE] = OUTCOME_FILE_MISMATCH, /* if it is for another CPU */
        [IMAGE_MISSING] = OUTCOME_MISSING_FILE,
        [IMAGE_MISMATCH] = OUTCOME_FILE_MISMATCH,
        [IMAGE_BROKEN] = OUTCOME_BAD_UNWIND_INFO,
    };
    const struct module *module = key->module;
    if (module->kind != MODULE_FILE) {
        *outcome = OUTCOME_UNMAPPED_PC;
        return module->kind == MODULE_JIT_CODE || module->page;
    }
    enum image_state state = image_open(module->image);
    *outcome = by_state[state];
    return state == IMAGE_USABLE &&
           image_header(module->image)->elf_machine == key->arch->elf_machine;
}

static bool read_cfi(const struct site *site, const struct fde *fde, uint64_t address,
                     struct row *row)
{
    const struct code_view *view = &site->code->view;
    if (!cfi_row_at(fde, address, row))
        return false;
    if (view->arch->mend_cfi)
        view->arch->mend_cfi(view->segment_at(view, address), address, row);
    return true;
}

static bool rules_agree(const struct rule *a, const struct rule *b)
{
    return (a->kind <= RULE_SAME && b->kind <= RULE_SAME) ||
           (a->kind == b->kind && a->base == b->base && a->offset == b->offset);
}

static bool rows_agree(const struct arch *arch, const struct row *a, const struct row *b)
{
    register_set compared = arch->callee_saved | REGISTER_BIT(a->return_column);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (compared & REGISTER_BIT(number) &&
            !rules_agree(&a->registers[number], &b->registers[number]))
            return false;
    }
    return rules_agree(&a->cfa, &b->cfa);
}

/* Only in a function such as compilers make: hand-written CFI knows what the code cannot show. */
static void prefer_code_at_edges(const struct site *site, const struct fde *fde,
                                 struct derivation *derivation)
{
    const struct arch *arch = site->key.arch;
    const struct row *cfi = &derivation->row;
    uint8_t return_kind = cfi->registers[cfi->return_column].kind;
    uint64_t entry = site->function_start | (site->address & arch->mode_bit);
    struct row row;
    if (cfi->signal_frame || cfi->is_overwritten ||
        (return_kind > RULE_SAME && return_kind != RULE_AT_CFA &&
         return_kind != RULE_AT_EXPRESSION) ||
        !read_cfi(site, fde, site->function_start, &row) ||
        !rules_agree(&row.cfa, &(struct rule){RULE_REGISTER, .base = arch->sp}))
        return;
    if (analyse_frame_edge(&site->code->view, entry, site->address, &row) &&
        !rows_agree(arch, cfi, &row)) {
        derivation->row = row;
        derivation->method = METHOD_CODE_ANALYSIS;
    }
}

/* gcc finds the slots of a realigned frame through the frame pointer, even after popping that. */
static void drop_spent_expressions(const struct site *site, struct row *row)
{
    const struct arch *arch = site->key.arch;
    if (row->signal_frame || row->registers[arch->fp].kind != RULE_AT_EXPRESSION)
        return;
    register_set restored = analyse_restored_registers(&site->code->view, site->address);
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (restored & arch->callee_saved & REGISTER_BIT(number))
            row->registers[number] = (struct rule){.kind = RULE_SAME};
    }
}

/* i386's _start calls a piece of itself to learn its address, and that piece has a caller. */
static void look_for_caller_of_root(const struct site *site, struct derivation *derivation)
{
    struct row row;
    if (analyse_leaf_return(&site->code->view, site->address, &row)) {
        derivation->row = row;
        derivation->method = METHOD_CODE_ANALYSIS;
    }
}

static enum cfi_status derive_from_cfi(struct site *site, const struct fde *fde,
                                       struct derivation *derivation)
{
    if (!read_cfi(site, fde, site_running_address(site), &derivation->row))
        return CFI_MALFORMED;
    site->function_start = fde->start & ~(uint64_t)site->key.arch->mode_bit;
    site->function_size = fde->size;
    derivation->method = METHOD_CFI;
    if (site->key.is_return)
        return CFI_FOUND;
    drop_spent_expressions(site, &derivation->row);
    if (derivation->row.registers[derivation->row.return_column].kind == RULE_UNDEFINED)
        look_for_caller_of_root(site, derivation);
    else if (site->key.arch->cfi_describes_only_bodies)
        prefer_code_at_edges(site, fde, derivation);
    return CFI_FOUND;
}

/* Go's linker makes its CFI from this table, which stripping leaves in place. */
static bool derive_from_go_table(const struct site *site, struct derivation *derivation)
{
    const struct arch *arch = site->key.arch;
    uint32_t size;
    if (!site->code->is_go || !arch->pushed_by_call ||
        !image_go_frame_size_at(site->key.module->image, site_running_address(site), &size))
        return false;
    derivation->method = METHOD_CFI;
    entry_row(arch, &derivation->row);
    derivation->row.cfa.offset += size;
    lose_callee_saved(arch, &derivation->row);
    return true;
}

static void derive_without_cfi(struct site *site, enum cfi_status cfi,
                               struct derivation *derivation)
{
    const struct arch *arch = site->key.arch;
    const struct code_view *view = &site->code->view;
    /* No step leads here, and a pointer to a function must not cost a search for the one before. */
    if (site->key.is_return && site->call.kind == CALL_NONE) {
        derivation_stop(derivation, OUTCOME_NO_UNWIND_INFO);
        return;
    }
    struct code_function function = function_around(view, site_running_address(site));
    site->function_start = without_mode(arch, function.start);
    site->function_size = function.size;
    if (!function.size && arch->table_function_start)
        site->function_start = arch->table_function_start(view, site_running_address(site));

    if (derive_from_go_table(site, derivation))
        return;
    site->returns_from_clone = !site->key.is_return && analyse_clone_return(view, site->address);

    derivation->row = (struct row){0};
    derivation->method = METHOD_EXCEPTION_TABLE;
    if (arch->table_row &&
        arch->table_row(view, site->address, site->key.is_return, &derivation->row))
        return;
    if (derive_from_code(site, derivation) && !overlooks_promised_record(site, derivation->row.cfa))
        return;
    if (view->is_fragment)
        derive_from_frame_pointer(site, derivation);
    else
        derivation_stop(derivation,
                        cfi == CFI_MALFORMED ? OUTCOME_BAD_UNWIND_INFO : OUTCOME_NO_UNWIND_INFO);
}

static void mend_go_runtime(struct site *site, struct derivation *derivation)
{
    const struct code_view *view = &site->code->view;
    enum go_role role = go_role_of(function_around(view, site_running_address(site)).name);
    derivation->row.signal_frame |= role == GO_INJECTED;
    if (role == GO_ORDINARY || role == GO_INJECTED)
        return;
    struct derivation by_code = {0};
    bool is_known = derive_from_code(site, &by_code);
    /* Its frame record stays behind on the old stack. */
    if (role == GO_SWITCHES && site->key.is_return &&
        (!is_known || by_code.row.cfa.base == view->arch->fp))
        derivation_stop(derivation, OUTCOME_OTHER_STACK);
    else if (is_known)
        *derivation = by_code;
}

static bool derive_from_trampoline(struct site *site, struct derivation *derivation)
{
    const struct code_view *view = &site->code->view;
    if (site->call.kind == CALL_PLANTED) {
        derivation->method = METHOD_CODE_ANALYSIS;
        derivation_stop(derivation, OUTCOME_COMPLETE);
        return true;
    }
    struct row row;
    if (!view->arch->signal_row(view, site->address, &row))
        return false;
    derivation->row = row;
    derivation->row.signal_frame = true;
    return true;
}

/* A trampoline's own CFI says what it is, or else describes it as a function without a frame. */
static bool may_be_trampoline(const struct arch *arch, const struct row *row)
{
    return row->signal_frame || (row->cfa.kind == RULE_REGISTER && row->cfa.base == arch->sp &&
                                 row->cfa.offset <= arch->word_size);
}

/* As for a call or a tail call. For a sampled pc, the walk knows better from the target. */
static bool derive_from_retpoline(struct site *site, struct derivation *derivation)
{
    const struct arch *arch = site->key.arch;
    const struct code_view *view = &site->code->view;
    site->is_in_retpoline = !site->key.is_return && arch->retpoline_at &&
                            arch->retpoline_at(arch, view->segment_at(view, site->address),
                                               site->address, &site->retpoline);
    if (!site->is_in_retpoline)
        return false;
    struct code_function function = function_around(view, site->address);
    site->function_start = function.start;
    site->function_size = function.size;
    derivation->method = METHOD_STUB;
    entry_row(arch, &derivation->row);
    derivation->row.cfa.offset += site->retpoline.has_pushed ? arch->word_size : 0;
    return true;
}

static void derive_from_module(struct site *site, struct derivation *derivation)
{
    const struct arch *arch = site->key.arch;
    const struct code_view *view = &site->code->view;
    /* The code and its FDE are both far from the CPU's caches, so fetch them at the same time. */
    __builtin_prefetch(region_from(view->segment_at(view, site->address), site->address).data);
    struct fde fde;
    enum cfi_status cfi = module_code_find_fde(site->code, site_running_address(site), &fde);
    if (derive_from_retpoline(site, derivation))
        return;
    if (site->key.is_return)
        site->call = analyse_call_site(view, site->address);
    else if (arch->add_mode)
        site->address = arch->add_mode(view, site->address);

    /* The byte before a trampoline may be another function's, and have its CFI. */
    bool is_trampoline = site->key.is_return && site->call.kind != CALL_DIRECT &&
                         derive_from_trampoline(site, derivation);
    if (!is_trampoline) {
        if (cfi == CFI_FOUND)
            cfi = derive_from_cfi(site, &fde, derivation);
        if (!site->key.is_return && (cfi != CFI_FOUND || may_be_trampoline(arch, &derivation->row)))
            is_trampoline = derive_from_trampoline(site, derivation);
        if (!is_trampoline && cfi != CFI_FOUND)
            derive_without_cfi(site, cfi, derivation);
        if (!is_trampoline && site->code->is_go)
            mend_go_runtime(site, derivation);
    }
    if (derivation->row.signal_frame)
        derivation->method = METHOD_SIGNAL;
    site->is_overwritten = derivation->row.is_overwritten;
    site->follows_no_call =
        is_trampoline || (derivation->row.signal_frame && site->call.kind == CALL_NONE);
    if (site->follows_no_call)
        site->call.kind = CALL_ANYWHERE;
}

/* A call can be the last instruction of its segment, and a trampoline the first. */
static bool find_address(struct site *site)
{
    struct image *image = site->key.module->image;
    uint64_t offset = site->key.offset;
    bool is_code = false;
    bool found = image_address_of_offset(image, offset, &site->address);
    if (found && site->key.is_return)
        image_read_only_segment(image, site->address, &is_code);
    uint64_t in_call = without_mode(site->key.arch, offset) - 1;
    if (!site->key.is_return || is_code || !image_address_of_offset(image, in_call, &site->address))
        return found;
    site->address += offset - in_call;
    return true;
}

/* Where the bytes are not to be had, any return address may follow a call. */
void derive_site(struct site *site, struct derivation *derivation)
{
    const struct module *module = site->key.module;
    *derivation = (struct derivation){0};
    site->address = site->key.offset;
    site->call.kind = module->kind == MODULE_UNKNOWN ? CALL_NONE : CALL_ANYWHERE;
    if (module->page) {
        derive_from_capture(site, derivation);
    } else if (module->kind == MODULE_ANONYMOUS) {
        derive_without_bytes(site, derivation);
    } else if (!site->code) {
        derivation->stops = !module_has_code(&site->key, &derivation->outcome);
    } else if (module->kind == MODULE_FILE && !find_address(site)) {
        site->call.kind = CALL_NONE;
        site->code = NULL;
        derivation_stop(derivation, OUTCOME_UNMAPPED_PC);
    } else {
        derive_from_module(site, derivation);
    }
}

/*
 * On aarch64 a step out of JIT code loses sp. And while libgcc lands an exception, it hands its
 * caller the frame pointer of the function that will catch it.
 */
static bool derive_from_other_base(const struct site *site, struct derivation *derivation)
{
    const struct arch *arch = site->key.arch;
    const struct step_rule *first = site->rule;
    bool uses_fp = first->cfa.kind == RULE_REGISTER && first->cfa.base == arch->fp;
    if (!site->key.is_return || first->signal_frame || first->stops ||
        (!uses_fp && arch->pushed_by_call))
        return false;
    derivation->method = uses_fp ? METHOD_CODE_ANALYSIS : METHOD_FRAME_POINTER;
    return analyse_frame_from(&site->code->view, site->address, uses_fp ? arch->sp : arch->fp,
                              &derivation->row);
}

/* Interpreters, such as V8's, size their frames at run time and leave them by computed jumps. */
static bool may_presume_record(const struct site *site)
{
    const struct step_rule *first = site->rule;
    return site->code && !site->code->view.is_fragment && site->key.is_return &&
           site->key.arch->pushed_by_call &&
           (first->stops ? first->outcome == OUTCOME_NO_UNWIND_INFO ||
                               first->outcome == OUTCOME_BAD_UNWIND_INFO
                         : first->method == METHOD_CODE_ANALYSIS);
}

void derive_second_rule(const struct site *site, struct derivation *derivation)
{
    enum method first = site->rule->method;
    bool from_tables = first == METHOD_CFI || first == METHOD_EXCEPTION_TABLE;
    *derivation = (struct derivation){0};
    if (derive_second_jit_rule(site, derivation))
        return;
    if (site->code && !site->is_overwritten &&
        (derive_from_other_base(site, derivation) ||
         (from_tables && derive_from_code(site, derivation))))
        return;
    if (may_presume_record(site))
        derive_from_frame_pointer(site, derivation);
    else
        derivation_stop(derivation, OUTCOME_NO_UNWIND_INFO);
}
