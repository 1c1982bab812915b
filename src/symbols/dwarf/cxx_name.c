#include "symbols/dwarf/cxx_name.h"

#include "symbols/demangle.h"
#include "symbols/dwarf/cxx_type.h"
#include "symbols/dwarf/gcc_spelling.h"

enum {
    DEEPEST_NAME = 128,
    MOST_STEPS = 100000,
    BYTES_PER_STEP = 32,
    /* Earlier versions number all lambdas of a function, and later ones those of one signature. */
    FIRST_GCC_NUMBERING_BY_SIGNATURE = 13,
};

void cxx_speller_free(struct cxx_speller *speller)
{
    table_free(&speller->scopes);
}

bool cxx_speller_step(struct cxx_speller *speller)
{
    if (speller->depth >= DEEPEST_NAME)
        speller->steps = MOST_STEPS;
    return ++speller->steps < MOST_STEPS;
}

static bool find_scope(struct cxx_speller *speller, struct entry entry, struct entry *scope)
{
    while (entry_parent(speller->units, &entry, &entry))
        if (dwarf_tag(&entry.die) != DW_TAG_lexical_block) {
            *scope = entry;
            return entry.die.addr != entry.unit->root.addr;
        }
    if (entry.die.addr != entry.unit->root.addr)
        speller->steps = MOST_STEPS; /* a name without its outer scopes would be another's */
    return false;
}

static void append_qualifier(struct text *text, struct cxx_speller *speller, struct entry entry)
{
    struct entry scope;
    const char *name = find_scope(speller, entry, &scope) ? cxx_scope_name(speller, scope) : "";
    text_append_string(text, name);
    text_append_string(text, *name ? "::" : "");
}

/* A lambda is a class without a name that has an operator() which the compiler wrote. */
static bool find_lambda_call(struct entry closure, struct entry *call)
{
    int tag = dwarf_tag(&closure.die);
    if ((tag != DW_TAG_structure_type && tag != DW_TAG_class_type) ||
        dwarf_hasattr(&closure.die, DW_AT_name))
        return false;
    for (struct die_walk walk = die_walk_below(closure.unit, &closure.die); die_walk_next(&walk);) {
        *call = (struct entry){walk.die, closure.unit};
        const char *name = entry_string(call, DW_AT_name);
        if (name && starts_with(name, "operator()") && dwarf_hasattr(&call->die, DW_AT_artificial))
            return true;
    }
    return false;
}

static uint64_t source_order(Dwarf_Die *die)
{
    return die_number(die, DW_AT_decl_line) << 32 | die_number(die, DW_AT_decl_column);
}

static bool numbers_lambdas_by_signature(struct unit *unit)
{
    /* As in "GNU C++17 13.2.0 -O2". */
    const char *producer = unit_string(unit, &unit->root, DW_AT_producer);
    const char *version =
        producer && starts_with(producer, "GNU ") ? strchr(producer + strlen("GNU "), ' ') : NULL;
    return !version || strtoul(version, NULL, 10) >= FIRST_GCC_NUMBERING_BY_SIGNATURE;
}

static bool has_signature(struct cxx_speller *speller, struct entry call, const char *signature)
{
    struct text own = {0};
    append_lambda_parameters(&own, speller, call);
    bool same = strcmp(text_string(&own), signature) == 0;
    array_free(&own);
    return same;
}

/* DWARF lacks the number in the symbol, but it follows from the order in the source. */
static unsigned lambda_number(struct cxx_speller *speller, struct entry closure,
                              const char *signature)
{
    struct entry scope;
    if (!find_scope(speller, closure, &scope) || dwarf_tag(&scope.die) == DW_TAG_namespace)
        return 1;
    bool by_signature = numbers_lambdas_by_signature(closure.unit);
    uint64_t order = source_order(&closure.die);
    unsigned number = 1;
    for (struct die_walk walk = die_walk_below(scope.unit, &scope.die); die_walk_next(&walk);) {
        walk.enter = dwarf_tag(&walk.die) == DW_TAG_lexical_block;
        struct entry call;
        if (find_lambda_call((struct entry){walk.die, scope.unit}, &call) &&
            source_order(&walk.die) < order)
            number += !by_signature || has_signature(speller, call, signature);
    }
    return number;
}

static void append_unnamed(struct text *text, struct cxx_speller *speller, struct entry entry)
{
    struct entry call;
    if (dwarf_tag(&entry.die) == DW_TAG_namespace) {
        text_append_string(text, "(anonymous namespace)");
    } else if (find_lambda_call(entry, &call)) {
        struct text signature = {0};
        append_lambda_parameters(&signature, speller, call);
        unsigned number = lambda_number(speller, entry, text_string(&signature));
        text_printf(text, "{lambda%s#%u}", signature.items, number);
        array_free(&signature);
    } else {
        text_append_string(text, UNNAMED_TYPE);
    }
}

/* main() and extern "C" functions are visible outside the unit under their bare name. */
static bool has_c_linkage(struct cxx_speller *speller, struct declaration *declaration)
{
    struct entry scope;
    return dwarf_hasattr(&declaration->entry.die, DW_AT_external) &&
           !strchr(declaration->name, '<') &&
           (!find_scope(speller, declaration->entry, &scope) ||
            (dwarf_tag(&scope.die) == DW_TAG_namespace &&
             !strstr(cxx_scope_name(speller, scope), "(anonymous namespace)")));
}

static void append_function(struct text *text, struct cxx_speller *speller, struct entry function,
                            bool as_scope)
{
    struct declaration declaration = entry_declaration(speller->units, function);
    if (declaration.linkage_name && append_function_as_scope(text, declaration.linkage_name))
        return;
    if (!declaration.name)
        return;
    if (has_c_linkage(speller, &declaration)) {
        text_append_string(text, declaration.name);
        return;
    }
    append_qualifier(text, speller, declaration.entry);
    append_cxx_template_name(text, speller, function, declaration.name);
    if (as_scope)
        append_cxx_parameters(text, speller, declaration.entry);
}

static void append_scope(struct text *text, struct cxx_speller *speller, struct entry scope)
{
    int tag = dwarf_tag(&scope.die);
    if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) {
        append_function(text, speller, scope, true);
        return;
    }
    struct declaration declaration = entry_declaration(speller->units, scope);
    append_qualifier(text, speller, declaration.entry);
    if (declaration.name)
        append_cxx_template_name(text, speller, scope, declaration.name);
    else
        append_unnamed(text, speller, declaration.entry);
}

static char *spell_scope(struct cxx_speller *speller, struct entry scope)
{
    struct text text = {0};
    speller->depth++;
    append_scope(&text, speller, scope);
    speller->depth--;
    if (starts_with(text_string(&text), "std::basic_")) { /* the streams have short names */
        struct text full = text;
        text = (struct text){0};
        append_respelled(&text, full.items, full.count);
        array_free(&full);
    }
    char *name = NULL;
    if (cxx_speller_step(speller)) {
        name = arena_copy(&speller->units->memory, text.items, text.count);
        table_find_or_add(&speller->scopes, (uintptr_t)scope.die.addr)->pointer = name;
    }
    array_free(&text);
    return name;
}

const char *cxx_scope_name(struct cxx_speller *speller, struct entry scope)
{
    if (!cxx_speller_step(speller))
        return "";
    const char *name = table_get(&speller->scopes, (uintptr_t)scope.die.addr);
    if (!name && !(name = spell_scope(speller, scope)))
        return "";
    speller->steps += strlen(name) / BYTES_PER_STEP;
    return name;
}

const char *cxx_function_name(struct cxx_speller *speller, struct entry function)
{
    struct text text = {0};
    speller->steps = 0;
    append_function(&text, speller, function, false);
    const char *name = cxx_speller_step(speller)
                           ? arena_copy(&speller->units->memory, text.items, text.count)
                           : NULL;
    array_free(&text);
    return name;
}
