/* What the ways of deriving a rule share, for code in files and for JIT code alike. */
#pragma once

#include "unwind/site.h"

/* A step rule before it is made compact. */
struct derivation {
    enum method method;
    bool is_presumed;
    bool stops;
    enum outcome outcome;
    struct row row;
};

static inline void derivation_stop(struct derivation *derivation, enum outcome outcome)
{
    derivation->stops = true;
    derivation->outcome = outcome;
}

/* From the analysis of the site's instructions. False if that declines. */
bool derive_from_code(const struct site *site, struct derivation *derivation);
