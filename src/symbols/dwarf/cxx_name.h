/*
 * Spells a C++ function from its DIEs as the demangler would from its symbol. GCC gives no linkage
 * name to what is private to a unit: static functions, lambdas, members of anonymous namespaces
 * and templates over any of those. For one thread at a time.
 */
#pragma once

#include "base/text.h"
#include "symbols/dwarf/entry.h"

/* All zeroes but for `units` is ready to use. */
struct cxx_speller {
    struct unit_set *units;
    struct table scopes; /* from a DIE to its name, kept in the arena of `units` */
    /* Damaged DWARF can be circular, so the work for one function is bounded. */
    size_t depth, steps;
};

void cxx_speller_free(struct cxx_speller *speller);

/*
 * The qualified name of a function or an inlined call, without parameters, in the arena of `units`.
 * NULL if it takes too much work.
 */
const char *cxx_function_name(struct cxx_speller *speller, struct entry function);

/* The rest is for cxx_type.c, since names hold types and types hold names. */

#define UNNAMED_TYPE "{unnamed type#1}"

/* The qualified name of a namespace, a class or an enumeration; "" for a unit. */
const char *cxx_scope_name(struct cxx_speller *speller, struct entry scope);

/* Counts one step of work; false once there have been too many. */
bool cxx_speller_step(struct cxx_speller *speller);
