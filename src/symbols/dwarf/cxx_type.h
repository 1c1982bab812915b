/* Spells C++ types and template arguments from their DIEs as the demangler would. */
#pragma once

#include "symbols/dwarf/cxx_name.h"

/* Appends the parameters of a function or function type, as in "(int, char const*) const". */
void append_cxx_parameters(struct text *text, struct cxx_speller *speller, struct entry function);

/* Likewise for a lambda's call operator, as in "(int, auto:1&)". */
void append_lambda_parameters(struct text *text, struct cxx_speller *speller, struct entry call);

/* Appends `name`, the DW_AT_name of `entry`, with its template arguments spelled anew. */
void append_cxx_template_name(struct text *text, struct cxx_speller *speller, struct entry entry,
                              const char *name);
