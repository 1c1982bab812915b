/*
 * From a symbol's name to the name of its function in the source: C++, Rust and D are demangled,
 * and parameter lists, hashes and the suffixes of compiler-made clones are left out. Thread-safe.
 */
#pragma once

#include "base/text.h"

/* Appends the function's name; a symbol that is not mangled, or cannot be read, stays as it is. */
void append_function_name(struct text *text, const char *symbol);

/* Likewise for a program in Go, which may hold other languages too. */
void append_go_function_name(struct text *text, const char *symbol);

/*
 * Appends a C++ function as the demangler spells it in the names of its lambdas and local classes:
 * with its parameters. False, and nothing appended, if `symbol` is not a C++ name.
 */
bool append_function_as_scope(struct text *text, const char *symbol);

/* Whether the name is in one of the schemes above. */
bool is_mangled(const char *symbol);
