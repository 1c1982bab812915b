#include "arch/callee.h"

#include "arch/explorer.h"

enum {
    MAX_DEPTH = 3,
    BUDGET = 256, /* instructions; halved at each depth */
};

static bool never_returns(const char *name)
{
    static const char *const names[] = {
        "_Exit",
        "_Unwind_Resume",
        "_ZSt9terminatev",
        "__assert_fail",
        "__assert_perror_fail",
        "__chk_fail",
        "__cxa_bad_cast",
        "__cxa_bad_typeid",
        "__cxa_call_unexpected",
        "__cxa_rethrow",
        "__cxa_throw",
        "__cxa_throw_bad_array_new_length",
        "__fortify_fail",
        "__libc_fatal",
        "__libc_start_main",
        "__longjmp_chk",
        "__stack_chk_fail",
        "__stack_chk_fail_local",
        "_exit",
        "_longjmp",
        "abort",
        "err",
        "errx",
        "exit",
        "longjmp",
        "pthread_exit",
        "quick_exit",
        "siglongjmp",
        "thrd_exit",
        "verr",
        "verrx",
    };
    if (!name)
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return strncmp(name, "_ZSt", 4) == 0 && strstr(name, "__throw_"); /* std::__throw_* */
}

/* Compilers count on what a function without branches leaves alone, as with i386's pc thunks. */
static register_set changed_registers(const struct path *path, const struct arch *arch)
{
    register_set changed = 0;
    for (uint8_t number = 0; number < (uint8_t)MACHINE_REGISTERS; number++) {
        if (!values_equal(path->machine.registers[number], value_of(number)))
            changed |= REGISTER_BIT(number);
    }
    if (arch->link_register != NO_REGISTER)
        changed |= REGISTER_BIT(arch->link_register);
    return changed & ~REGISTER_BIT(arch->sp);
}

static void read_callee(struct explorer *explorer, struct callee *callee)
{
    const struct arch *arch = explorer->reader.code->arch;
    struct value cfa =
        value_plus(value_of(arch->sp), arch->link_register == NO_REGISTER ? arch->word_size : 0);
    for (const struct path *path; (path = explorer_next(explorer));) {
        struct departure departure;
        if (explorer_step(explorer, &departure) != STEP_DEPARTED)
            continue;
        if (!departure.is_return || !values_equal(departure.cfa, cfa)) {
            /* Only a path that assumed nothing shows that something unusual is going on. */
            explorer->incomplete |= path->doubt < DOUBT_PADDED_CALL;
            continue;
        }
        callee->returning = path->doubt < DOUBT_PADDED_CALL ? RETURNS_SURELY : RETURNS_PERHAPS;
        callee->popped = departure.popped;
        if (!path->has_branched)
            callee->clobbered = changed_registers(path, arch);
        return;
    }
    if (!explorer->incomplete)
        callee->returning = RETURNS_NEVER;
}

struct callee describe_callee(const struct code_view *code, uint64_t target, unsigned depth)
{
    const struct arch *arch = code->arch;
    struct callee callee = {.clobbered = ~(arch->callee_saved | REGISTER_BIT(arch->sp))};
    if (arch->link_register != NO_REGISTER)
        callee.clobbered |= REGISTER_BIT(arch->link_register);
    if (!target)
        return callee;
    struct explorer explorer;
    explorer_begin(&explorer, code, target, false, BUDGET >> depth);
    explorer.depth = depth + 1;
    const char *import = code->import_at ? code->import_at(code, without_mode(arch, target)) : NULL;
    struct code_function function = explorer.path.function;
    if (never_returns(import) || (function.start == target && never_returns(function.name)))
        callee.returning = RETURNS_NEVER;
    else if (!import && depth < MAX_DEPTH)
        read_callee(&explorer, &callee);
    explorer_free(&explorer);
    return callee;
}
