#include "symbols/dwarf/function_name.h"

#include "symbols/demangle.h"

void function_namer_free(struct function_namer *namer)
{
    table_free(&namer->names);
    table_free(&namer->copies);
}

static void list_copies(struct function_namer *namer)
{
    struct unit *unit = namer->functions->unit;
    ARRAY_FOREACH(range, &namer->functions->outer) {
        const struct function *function = namer->functions->functions.items[range->value];
        struct entry copy = {unit_die_at(unit, function->call.die), unit};
        const void *origin = entry_reference(namer->speller->units, &copy, DW_AT_abstract_origin);
        if (origin)
            table_add(&namer->copies, (uintptr_t)origin)->number = (uintptr_t)range->start;
    }
    namer->copies_listed = true;
}

/* True of an alias such as "malloc" for "__libc_malloc", but not of merged identical code. */
static bool is_related(const char *symbol_name, const char *name)
{
    return memmem(symbol_name, strlen(symbol_name), name, strcspn(name, "<")) ||
           strstr(name, symbol_name);
}

/* What the symbol table calls the function, if the unit has it out of line too; else NULL. */
static const char *name_of_copy(struct function_namer *namer, const void *origin, const char *name)
{
    if (!namer->copies_listed)
        list_copies(namer);
    struct image *image = namer->speller->units->info->image;
    const char *best = NULL;
    TABLE_FOREACH_MATCH(copy, &namer->copies, (uintptr_t)origin) {
        struct code_symbol symbol;
        if (!image_symbol_at(image, copy->number, &symbol) || symbol.address != copy->number)
            continue;
        const char *found = name_cache_frame(namer->symbols, symbol.name, SYMBOL_NATIVE)->function;
        /* Clones have no aliases, so only the function itself has the name that people know. */
        if (is_related(found, name) && (!best || !strchr(symbol.name, '.')))
            best = found;
    }
    return best;
}

static bool is_c(uint64_t language)
{
    enum {
        LANGUAGE_C17 = 0x2c,
        LANGUAGE_C23 = 0x3e
    }; /* newer than libdw 0.188 */
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17 || language == LANGUAGE_C23;
}

static const char *find_name(struct function_namer *namer, struct entry call, const void *origin)
{
    struct unit_set *units = namer->speller->units;
    struct declaration declaration = entry_declaration(units, call);
    /* The units that dwz makes have no language. */
    uint64_t language = die_number(&declaration.entry.unit->root, DW_AT_language);
    if (!language)
        language = die_number(&call.unit->root, DW_AT_language);

    /* In C a linkage name is an assembler label, such as glibc's "__GI_" names. */
    const char *symbol = declaration.linkage_name;
    if (symbol && (is_mangled(symbol) || !is_c(language)))
        return name_cache_frame(namer->symbols, symbol, SYMBOL_NATIVE)->function;
    if (!declaration.name || language == DW_LANG_Go)
        return declaration.name ? declaration.name : "";
    const char *name = name_of_copy(namer, origin, declaration.name);
    /* GDC files a template under the scope that uses it, and not the one that declares it. */
    if (!name && !is_c(language) && language != DW_LANG_D)
        name = cxx_function_name(namer->speller, call);
    return name ? name : declaration.name;
}

const char *function_name_of(struct function_namer *namer, struct entry call)
{
    const void *origin = entry_reference(namer->speller->units, &call, DW_AT_abstract_origin);
    if (!origin)
        origin = call.die.addr;
    struct table_slot *slot = table_find(&namer->names, (uintptr_t)origin);
    if (!slot) {
        const char *name = find_name(namer, call, origin);
        slot = table_add(&namer->names, (uintptr_t)origin);
        slot->pointer = (void *)name;
    }
    return slot->pointer;
}
