#include "symbols/dwarf/cxx_type.h"

#include "symbols/dwarf/gcc_spelling.h"

#include <inttypes.h>

struct entry_list {
    struct entry *items;
    size_t count, capacity;
};

/* While a generic lambda's parameters are spelled: its template parameters, which they stand for.
 */
struct automatic_types {
    struct entry_list parameters;
    size_t used;
};

static bool follow_type(struct cxx_speller *speller, struct entry *entry)
{
    return cxx_speller_step(speller) && entry_follow(speller->units, entry, DW_AT_type, entry);
}

static void prepend(struct text *text, const char *prefix)
{
    size_t length = strlen(prefix);
    array_reserve(text, length);
    memmove(text->items + length, text->items, text->count);
    memcpy(text->items, prefix, length);
    text->count += length;
}

static void parenthesize(struct text *declarator)
{
    if (!declarator->count)
        return;
    prepend(declarator, declarator->items[0] == ' ' ? "" : " ");
    declarator->items[0] = '(';
    array_push(declarator, ')');
}

static void add_array(struct text *declarator, struct entry *array)
{
    parenthesize(declarator);
    prepend(declarator, declarator->count ? " " : "");
    array_push(declarator, ' ');
    for (struct die_walk walk = die_walk_below(array->unit, &array->die); die_walk_next(&walk);) {
        if (dwarf_hasattr(&walk.die, DW_AT_upper_bound))
            text_printf(declarator, "[%" PRIu64 "]", die_number(&walk.die, DW_AT_upper_bound) + 1);
        else
            text_append_string(declarator, "[]");
    }
}

/* GCC qualifies both an array and its elements, and a typedef can repeat a qualifier. */
static void add_qualifier(struct cxx_speller *speller, struct text *declarator, struct entry type,
                          const char *qualifier)
{
    bool of_array = follow_type(speller, &type) && dwarf_tag(&type.die) == DW_TAG_array_type;
    if (!of_array && !starts_with(text_string(declarator), qualifier))
        prepend(declarator, qualifier);
    if (starts_with(text_string(declarator), " volatile const"))
        memcpy(declarator->items, " const volatile", strlen(" const volatile"));
}

/* Adds what `type` does to the type that it is built on. False if it is built on none. */
static bool add_to_declarator(struct cxx_speller *speller, struct text *declarator,
                              struct entry type)
{
    switch (dwarf_tag(&type.die)) {
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
        return true;
    case DW_TAG_const_type:
        add_qualifier(speller, declarator, type, " const");
        return true;
    case DW_TAG_volatile_type:
        add_qualifier(speller, declarator, type, " volatile");
        return true;
    case DW_TAG_pointer_type:
        prepend(declarator, "*");
        return true;
    case DW_TAG_reference_type:
        prepend(declarator, "&");
        return true;
    case DW_TAG_rvalue_reference_type:
        prepend(declarator, "&&");
        return true;
    case DW_TAG_ptr_to_member_type:
        prepend(declarator, "::*");
        if (entry_follow(speller->units, &type, DW_AT_containing_type, &type))
            prepend(declarator, cxx_scope_name(speller, type));
        prepend(declarator, " ");
        return true;
    case DW_TAG_array_type:
        add_array(declarator, &type);
        return true;
    case DW_TAG_subroutine_type:
        parenthesize(declarator);
        prepend(declarator, " ");
        append_cxx_parameters(declarator, speller, type);
        return true;
    default:
        return false;
    }
}

static bool is_next_automatic(struct cxx_speller *speller, struct entry *user,
                              const struct automatic_types *automatic)
{
    return automatic && automatic->used < automatic->parameters.count &&
           entry_reference(speller->units, user, DW_AT_type) ==
               entry_reference(speller->units, &automatic->parameters.items[automatic->used],
                               DW_AT_type);
}

static void append_type_name(struct text *text, struct cxx_speller *speller, struct entry type)
{
    int tag = dwarf_tag(&type.die);
    const char *name = tag == DW_TAG_base_type || tag == DW_TAG_unspecified_type
                           ? entry_string(&type, DW_AT_name)
                           : NULL;
    if (name)
        append_respelled(text, name, strlen(name));
    else
        text_append_string(text, cxx_scope_name(speller, type));
}

/* Appends the type in the DW_AT_type of `user`. `automatic` may be NULL. */
static void append_type_of(struct text *text, struct cxx_speller *speller, struct entry user,
                           struct automatic_types *automatic)
{
    struct text declarator = {0};
    for (;;) {
        if (is_next_automatic(speller, &user, automatic)) {
            text_printf(text, "auto:%zu", ++automatic->used);
            /* Only `auto&&` deduces a reference. */
            if (follow_type(speller, &user) && dwarf_tag(&user.die) == DW_TAG_reference_type)
                prepend(&declarator, "&&");
            break;
        }
        if (!follow_type(speller, &user)) {
            text_append_string(text, dwarf_hasattr(&user.die, DW_AT_type) ? UNNAMED_TYPE : "void");
            break;
        }
        if (!add_to_declarator(speller, &declarator, user)) {
            append_type_name(text, speller, user);
            break;
        }
    }
    text_append(text, declarator.items, declarator.count);
    array_free(&declarator);
}

static bool is_template_parameter(int tag)
{
    return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
           tag == DW_TAG_GNU_template_template_param;
}

static bool is_formal_parameter(int tag)
{
    return tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters;
}

/* Lists the wanted children, with packs expanded. Returns whether an empty pack came last. */
static bool list_parameters(struct entry_list *list, struct entry owner, int pack_tag,
                            bool (*is_wanted)(int tag))
{
    bool ends_in_empty_pack = false;
    for (struct die_walk walk = die_walk_below(owner.unit, &owner.die); die_walk_next(&walk);) {
        int tag = dwarf_tag(&walk.die);
        walk.enter = tag == pack_tag;
        if (is_wanted(tag))
            array_push(list, (struct entry){walk.die, owner.unit});
        if (is_wanted(tag) || walk.enter)
            ends_in_empty_pack = walk.enter;
    }
    return ends_in_empty_pack;
}

/* GCC lists those of a generic lambda twice. */
static void drop_repeated_parameters(struct entry_list *list)
{
    if (!list->count || list->count % 2)
        return;
    const char *first = entry_string(&list->items[0], DW_AT_name);
    const char *middle = entry_string(&list->items[list->count / 2], DW_AT_name);
    if (first && middle && strcmp(first, middle) == 0)
        list->count /= 2;
}

/* They may be on any DIE of the chain that leads to the declaration. */
static bool list_template_parameters(struct entry_list *list, struct cxx_speller *speller,
                                     struct entry owner)
{
    for (unsigned steps = 0; steps < LONGEST_DECLARATION_CHAIN; steps++) {
        if (!dwarf_hasattr(&owner.die, DW_AT_abstract_origin)) {
            bool ends_in_empty_pack = list_parameters(
                list, owner, DW_TAG_GNU_template_parameter_pack, is_template_parameter);
            drop_repeated_parameters(list);
            if (list->count || ends_in_empty_pack)
                return ends_in_empty_pack;
        }
        if (!entry_step_to_declaration(speller->units, &owner))
            break;
    }
    return false;
}

/* Moves to the last DIE whose type is only a typedef or a qualified form of the first one's. */
static struct entry without_qualifiers(struct cxx_speller *speller, struct entry user)
{
    for (struct entry type = user; follow_type(speller, &type); user = type) {
        int tag = dwarf_tag(&type.die);
        if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type && tag != DW_TAG_typedef)
            break;
    }
    return user;
}

static bool points_to_const(struct cxx_speller *speller, struct entry parameter)
{
    struct entry type = without_qualifiers(speller, parameter);
    if (!follow_type(speller, &type) || dwarf_tag(&type.die) != DW_TAG_pointer_type)
        return false;
    return follow_type(speller, &type) && dwarf_tag(&type.die) == DW_TAG_const_type;
}

/* Returns whether the function is a const member. */
static bool append_parameters(struct text *text, struct cxx_speller *speller, struct entry function,
                              struct automatic_types *automatic)
{
    struct entry_list parameters = {0};
    speller->depth++;
    if (cxx_speller_step(speller))
        list_parameters(&parameters, function, DW_TAG_GNU_formal_parameter_pack,
                        is_formal_parameter);
    bool is_const = false;
    const char *separator = "";
    array_push(text, '(');
    ARRAY_FOREACH(parameter, &parameters) {
        if (dwarf_hasattr(&parameter->die, DW_AT_artificial)) {
            is_const |= parameter == parameters.items && points_to_const(speller, *parameter);
            continue;
        }
        text_append_string(text, separator);
        separator = ", ";
        if (dwarf_tag(&parameter->die) == DW_TAG_unspecified_parameters)
            text_append_string(text, "...");
        else
            append_type_of(text, speller, without_qualifiers(speller, *parameter), automatic);
    }
    array_push(text, ')');
    speller->depth--;
    array_free(&parameters);
    return is_const;
}

void append_cxx_parameters(struct text *text, struct cxx_speller *speller, struct entry function)
{
    if (append_parameters(text, speller, function, NULL))
        text_append_string(text, " const");
}

void append_lambda_parameters(struct text *text, struct cxx_speller *speller, struct entry call)
{
    struct automatic_types automatic = {0};
    list_template_parameters(&automatic.parameters, speller, call);
    append_parameters(text, speller, call, &automatic);
    array_free(&automatic.parameters);
}

static bool append_constant(struct text *text, struct cxx_speller *speller, struct entry parameter)
{
    static const struct {
        const char *type, *suffix;
    } literals[] = {
        {"int", ""},         {"unsigned int", "u"},         {"long", "l"}, {"unsigned long", "ul"},
        {"long long", "ll"}, {"unsigned long long", "ull"},
    };
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    if (dwarf_formudata(dwarf_attr(&parameter.die, DW_AT_const_value, &attribute), &value) != 0)
        return false;
    struct text type = {0};
    append_type_of(&type, speller, without_qualifiers(speller, parameter), NULL);
    const char *type_name = text_string(&type);
    const char *suffix = NULL;
    for (size_t i = 0; i < COUNT_OF(literals); i++)
        if (strcmp(type_name, literals[i].type) == 0)
            suffix = literals[i].suffix;

    if (strcmp(type_name, "bool") == 0) {
        text_append_string(text, value ? "true" : "false");
    } else {
        if (!suffix)
            text_printf(text, "(%s)", type_name);
        bool is_negative = (int64_t)value < 0 && !starts_with(type_name, "unsigned");
        text_printf(text, "%s%" PRIu64 "%s", is_negative ? "-" : "", is_negative ? -value : value,
                    suffix ? suffix : "");
    }
    array_free(&type);
    return true;
}

/* False, with nothing appended, for what only the text of the name describes. */
static bool append_argument(struct text *text, struct cxx_speller *speller, struct entry parameter)
{
    int tag = dwarf_tag(&parameter.die);
    if (tag == DW_TAG_template_value_parameter)
        return append_constant(text, speller, parameter);
    if (tag != DW_TAG_template_type_parameter)
        return false;
    size_t start = text->count;
    append_type_of(text, speller, parameter, NULL);
    /* The text knows the types that only a typedef names, and those that are in a type unit. */
    if (strstr(text_string(text) + start, UNNAMED_TYPE))
        text->count = start;
    return text->count > start;
}

/* A class often hands its arguments on to a base class. */
static void list_parameters_of_bases(struct entry_list *list, struct cxx_speller *speller,
                                     struct entry type)
{
    for (struct die_walk walk = die_walk_below(type.unit, &type.die); die_walk_next(&walk);) {
        struct entry base = {walk.die, type.unit};
        if (dwarf_tag(&base.die) != DW_TAG_inheritance)
            break;
        if (follow_type(speller, &base))
            list_parameters(list, base, DW_TAG_GNU_template_parameter_pack, is_template_parameter);
    }
}

/* Appends the first of `candidates` that GCC's `spelling` can stand for, and uses it up. */
static void append_matching_argument(struct text *text, struct cxx_speller *speller,
                                     struct entry_list *candidates, struct bytes spelling)
{
    struct text wanted = {0};
    append_respelled(&wanted, (const char *)spelling.data, spelling.size);
    size_t start = text->count;
    ARRAY_FOREACH(candidate, candidates) {
        if (candidate->unit && append_argument(text, speller, *candidate) &&
            spellings_agree(text_string(text) + start, text_string(&wanted))) {
            candidate->unit = NULL;
            break;
        }
        text->count = start;
    }
    if (text->count == start)
        text_append(text, wanted.items, wanted.count);
    array_free(&wanted);
}

void append_cxx_template_name(struct text *text, struct cxx_speller *speller, struct entry entry,
                              const char *name)
{
    if (die_number(&entry.unit->root, DW_AT_language) == DW_LANG_Rust) {
        text_append_string(text, name);
        return;
    }
    struct template_name parts = split_template_name(name);
    append_respelled(text, name, parts.base_length); /* as in "operator long int" */
    if (!parts.has_arguments)
        return;
    struct entry_list parameters = {0};
    bool ends_in_empty_pack = list_template_parameters(&parameters, speller, entry);
    /* GCC leaves out parameters that have no name, and all those of a class it only declares. */
    bool complete = parameters.count >= parts.arguments.count;
    size_t count = complete ? parameters.count : parts.arguments.count;
    if (!complete)
        list_parameters_of_bases(&parameters, speller, entry);

    array_push(text, '<');
    for (size_t i = 0; i < count; i++) {
        text_append_string(text, i ? ", " : "");
        if (!complete)
            append_matching_argument(text, speller, &parameters, parts.arguments.items[i]);
        else if (!append_argument(text, speller, parameters.items[i]) && i < parts.arguments.count)
            append_respelled(text, (const char *)parts.arguments.items[i].data,
                             parts.arguments.items[i].size);
    }
    /* The demangler forgets the space after it has taken back the comma for an empty pack. */
    bool spaced = *array_last(text) == '>' && !(complete && ends_in_empty_pack);
    text_append_string(text, spaced ? " >" : ">");
    array_free(&parameters);
    array_free(&parts.arguments);
}
