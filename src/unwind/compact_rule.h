/* Turns what was derived for a site into the small form that walks use. */
#pragma once

#include "base/interner.h"
#include "unwind/derivation.h"

/* Equal rules are kept once. The result lives as long as `rules`. */
const struct step_rule *keep_rule(struct interner *rules, const struct derivation *derivation,
                                  const struct arch *arch);
