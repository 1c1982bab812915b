#include "analysis/callee.h"

#include "analysis/frames.h"

enum {
    MAX_DEPTH = 3,
    LARGEST_SCAN = 16 << 20,
    BUDGET = 400, /* instructions */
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
static register_set changed_registers(struct explorer *explorer)
{
    const struct arch *arch = explorer->reader.code->arch;
    struct route route;
    explorer_trace(explorer, &explorer->path, &route);
    register_set changed = 0;
    for (uint8_t number = 0; number < (uint8_t)EMULATOR_REGISTERS; number++) {
        if (!values_equal(route.emulator.registers[number], value_of(number)))
            changed |= REGISTER_BIT(number);
    }
    if (arch->link_register != NO_REGISTER)
        changed |= REGISTER_BIT(arch->link_register);
    return changed & ~REGISTER_BIT(arch->sp);
}

static void read_callee(struct explorer *explorer, struct callee *callee)
{
    const struct arch *arch = explorer->reader.code->arch;
    struct value cfa = entry_cfa(arch);
    for (const struct path *path; (path = explorer_next(explorer));) {
        struct departure departure;
        /* A switch to another stack comes back by a way that no path shows. */
        explorer->incomplete |= path->trail.has_loaded_sp;
        if (explorer_step(explorer, NO_LIMIT, &departure) != STEP_DEPARTED)
            continue;
        if (!departure.is_return || !values_equal(departure.cfa, cfa)) {
            /* Unless it ran on into another function, it may return by some unusual way. */
            explorer->incomplete |= path_fits_frame(path, arch, departure.cfa);
            continue;
        }
        if (path->call_sp.origin == ORIGIN_UNKNOWN)
            callee->returning = RETURNS_SURELY;
        else if (path->doubt < DOUBT_PADDED_CALL)
            callee->returning = RETURNS_LIKELY;
        callee->popped = departure.popped;
        if (!path->has_branched)
            callee->clobbered = changed_registers(explorer);
        return;
    }
    if (!explorer->incomplete)
        callee->returning = RETURNS_NEVER;
}

static struct callee unknown_callee(const struct arch *arch)
{
    return (struct callee){.clobbered = ~(arch->callee_saved | REGISTER_BIT(arch->sp))};
}

static struct callee examine_callee(const struct code_view *code, uint64_t target, unsigned depth)
{
    struct callee callee = unknown_callee(code->arch);
    const char *import =
        code->import_at ? code->import_at(code, without_mode(code->arch, target)) : NULL;
    if (import) {
        callee.returning = never_returns(import) ? RETURNS_NEVER : RETURNS_LIKELY;
        return callee;
    }
    struct explorer explorer;
    explorer_begin(&explorer, code, target, false, BUDGET);
    explorer.depth = depth + 1;
    struct code_function function = explorer.path.function;
    if (function.start == target && never_returns(function.name))
        callee.returning = RETURNS_NEVER;
    else if (depth < MAX_DEPTH)
        read_callee(&explorer, &callee);
    explorer_free(&explorer);
    return callee;
}

struct callee describe_callee(const struct code_view *code, uint64_t target, unsigned depth)
{
    if (!target || code->is_captured) /* JIT compilers redirect their calls */
        return unknown_callee(code->arch);
    if (!code->callees)
        return examine_callee(code, target, depth);
    /* The depth is part of the key, so that no answer depends on the order of the questions. */
    struct callee_cache *cache = code->callees;
    uint64_t key = target * (MAX_DEPTH + 1) + depth;
    const struct callee *known = callee_cache_get(cache, &cache->by_target, key);
    if (known)
        return *known;
    struct callee callee = examine_callee(code, target, depth);
    callee_cache_put(cache, &cache->by_target, key, &callee, sizeof callee);
    return callee;
}

static uint64_t next_call_end(const struct arch *arch, struct region segment, uint64_t offset)
{
    return arch->next_call_end ? arch->next_call_end(segment, offset) : offset;
}

static void note_calls(struct table *called, const struct arch *arch, struct region segment)
{
    for (uint64_t offset = 0; (offset = next_call_end(arch, segment, offset)) <= segment.size;
         offset += arch->code_alignment) {
        for (uint64_t mode = 0; mode <= arch->mode_bit; mode++) {
            struct instruction call;
            if (arch->calls_before(segment, (segment.address + offset) | mode, &call, 1) &&
                call.flow == FLOW_CALL && region_from(segment, call.target).size)
                table_find_or_add(called, call.target)->number = 1;
        }
    }
}

bool is_called(const struct code_view *code, uint64_t address)
{
    struct callee_cache *cache = code->callees;
    struct region segment = code->segment_at(code, without_mode(code->arch, address));
    if (!cache || !segment.size || segment.size > LARGEST_SCAN)
        return false;
    pthread_mutex_lock(&cache->lock);
    if (!table_find(&cache->scanned, segment.address)) {
        table_add(&cache->scanned, segment.address)->number = 1;
        note_calls(&cache->called, code->arch, segment);
    }
    bool found = table_find(&cache->called, address) != NULL;
    pthread_mutex_unlock(&cache->lock);
    return found;
}

const void *callee_cache_get(struct callee_cache *cache, const struct table *table, uint64_t key)
{
    pthread_mutex_lock(&cache->lock);
    const void *value = table_get(table, key);
    pthread_mutex_unlock(&cache->lock);
    return value;
}

const void *callee_cache_put(struct callee_cache *cache, struct table *table, uint64_t key,
                             const void *value, size_t size)
{
    pthread_mutex_lock(&cache->lock);
    void *copy = arena_copy(&cache->arena, value, size);
    table_find_or_add(table, key)->pointer = copy;
    pthread_mutex_unlock(&cache->lock);
    return copy;
}

void callee_cache_free(struct callee_cache *cache)
{
    table_free(&cache->extents);
    table_free(&cache->scanned);
    table_free(&cache->called);
    table_free(&cache->by_target);
    table_free(&cache->shortcuts);
    arena_free(&cache->arena);
    pthread_mutex_destroy(&cache->lock);
}
