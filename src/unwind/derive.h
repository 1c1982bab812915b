/* Chooses how to step out of an address: by CFI, by the CPU's own tables, or from the code. */
#pragma once

#include "unwind/derivation.h"

/* Whether the key's module has bytes to read; if not, `outcome` says why. */
bool module_has_code(const struct site_key *key, enum outcome *outcome);

/* Given the site's key and code, fills in its other facts and derives its rule. */
void derive_site(struct site *site, struct derivation *derivation);

/* The rule to try when the first one gave a caller that does not check out. */
void derive_second_rule(const struct site *site, struct derivation *derivation);
