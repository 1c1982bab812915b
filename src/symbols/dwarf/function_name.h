/* Names a function from its DIEs so that it reads the same as when it is named by its symbol. */
#pragma once

#include "symbols/dwarf/cxx_name.h"
#include "symbols/dwarf/functions.h"
#include "symbols/name_cache.h"

/* For the calls in one unit. All zeroes but for the first three fields is ready to use. */
struct function_namer {
    struct cxx_speller *speller;
    struct name_cache *symbols;
    const struct function_index *functions;
    struct table names; /* by abstract origin */
    bool copies_listed;
    struct table copies; /* from an abstract origin to where its out-of-line copies start */
};

void function_namer_free(struct function_namer *namer);

/* The name of a function or an inlined call; "" if its DIEs cannot be read. */
const char *function_name_of(struct function_namer *namer, struct entry call);
