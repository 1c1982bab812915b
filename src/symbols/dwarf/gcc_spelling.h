/* The C++ names that GCC writes in DW_AT_name, and how the demangler would spell them. */
#pragma once

#include "base/bytes.h"
#include "base/text.h"

/* A name such as "sort<int*, std::less<int> >", taken apart. It points into the name. */
struct template_name {
    size_t base_length;
    bool has_arguments; /* true also for "<>" */
    ARRAY(struct bytes) arguments;
};

/* The caller frees `arguments`. */
struct template_name split_template_name(const char *name);

/* Appends a type or a constant: "const long int*" becomes "long const*". */
void append_respelled(struct text *text, const char *spelling, size_t size);

/*
 * Whether two spellings have the same words, pointers and references. They may differ in what GCC
 * leaves out: the numbers of lambdas, and the suffixes of constants.
 */
bool spellings_agree(const char *a, const char *b);
