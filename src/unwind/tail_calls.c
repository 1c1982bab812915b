#include "unwind/tail_calls.h"

#include "arch/code.h"
#include "unwind/call_check.h"
#include "unwind/module_code.h"

enum {
    MOST_FUNCTIONS = 32,
    MOST_BYTES = 32 * 1024,
    IS_STRICT = 1, /* keeps these verdicts apart from those of call_check.c */
};

struct place {
    struct module_code *code;
    uint64_t address;
};

/* Each function below returns true once the callee is reached, or cannot be ruled out. */
struct search {
    const struct site *callee;
    const char *callee_import;
    struct place places[MOST_FUNCTIONS];
    size_t count;
    uint64_t bytes_read;
};

static bool go_to(struct search *search, struct module_code *code, uint64_t address)
{
    const struct site *callee = search->callee;
    if (code == callee->code && !search->callee_import &&
        address - callee->function_start < callee->function_size)
        return true;
    for (size_t i = 0; i < search->count; i++) {
        if (search->places[i].code == code && search->places[i].address == address)
            return false;
    }
    if (search->count == MOST_FUNCTIONS)
        return true;
    search->places[search->count++] = (struct place){code, address};
    return false;
}

/* Only the two modules are asked, so that the verdict holds in every process. */
static bool follow_stub(struct search *search, struct module_code *code, const char *name)
{
    struct module_code *goal = search->callee->code;
    uint64_t address;
    if (search->callee_import && strcmp(name, search->callee_import) == 0)
        return true;
    /* Lazy binding leads any entry into the dynamic loader. */
    if (module_code_find_export(goal, "_r_debug", &address))
        return true;
    if (module_code_find_export(goal, name, &address))
        return !address || go_to(search, goal, address);
    return !module_code_find_export(code, name, &address) || !address ||
           go_to(search, code, address);
}

static bool is_switch(struct module_code *code, uint64_t jump)
{
    const struct arch *arch = code->view.arch;
    uint64_t target;
    return module_code_has_frame_at(code, jump) ||
           (arch->first_case && arch->first_case(&code->view, jump, &target));
}

static bool follow_exits(struct search *search, struct module_code *code, uint64_t entry)
{
    struct code_function function = function_around(&code->view, entry);
    search->bytes_read += function.size;
    if (!function.size || search->bytes_read > MOST_BYTES)
        return true;
    struct code_reader reader = {.code = &code->view, .flow_only = true};
    struct instruction instruction;
    uint64_t address = function.start;
    do {
        if (!read_instruction(&reader, address, &instruction) ||
            instruction.flow == FLOW_JUMP_AWAY ||
            (instruction.flow == FLOW_JUMP_INDIRECT && !is_switch(code, address)))
            return true;
        if (instruction.flow == FLOW_JUMP &&
            !function_holds(code->view.arch, function, instruction.target) &&
            go_to(search, code, instruction.target))
            return true;
        address += instruction.length;
    } while (function_holds(code->view.arch, function, address));
    /* Assembly may run on into the next function. */
    return falls_through(&instruction) && !is_call(&instruction) && go_to(search, code, address);
}

static bool search_from(const struct site *caller, const struct site *callee,
                        const char *callee_import)
{
    struct search search = {.callee = callee, .callee_import = callee_import};
    /* The code that all PLT entries share, or a cold part, which an exception may enter. */
    if (!callee_import && (plt_around(&callee->code->view, callee->address).size ||
                           module_code_has_frame_at(callee->code, callee->function_start)))
        return true;
    bool found = go_to(&search, caller->code, caller->call.target);
    for (size_t i = 0; i < search.count && !found; i++) {
        struct place place = search.places[i];
        const char *name = place.code->view.import_at(&place.code->view, place.address);
        found = name ? follow_stub(&search, place.code, name)
                     : follow_exits(&search, place.code, place.address);
    }
    return found;
}

bool tail_calls_lead_to(struct site_cache *cache, const struct site *caller,
                        const struct site *callee, const char *callee_import)
{
    if (caller->call.kind != CALL_DIRECT || !callee->code || !callee->function_size)
        return true;
    const uint64_t question[] = {caller->key.module->id, caller->call.target, callee->function,
                                 (uintptr_t)callee_import, IS_STRICT};
    struct table_slot *slot =
        table_find_or_add(&cache->call_verdicts, hash_bytes(question, sizeof question));
    if (!slot->number)
        slot->number =
            search_from(caller, callee, callee_import) ? VERDICT_LEADS : VERDICT_DOES_NOT_LEAD;
    return slot->number == VERDICT_LEADS;
}
