/* The rules for JIT code, which fall back on the frame records that its runtime may promise. */
#pragma once

#include "unwind/derivation.h"

/* Presumes that the frame pointer leads to the function's own record. */
void derive_from_frame_pointer(const struct site *site, struct derivation *derivation);

/* Whether a CFA rule from the code passes over a record that the runtime promises. */
bool overlooks_promised_record(const struct site *site, struct rule cfa);

/* As derive_site(), for code whose bytes are not to be had, and for code that was captured. */
void derive_without_bytes(struct site *site, struct derivation *derivation);
void derive_from_capture(struct site *site, struct derivation *derivation);

/* As derive_second_rule(), if a frame may have been misjudged as built or as not yet built. */
bool derive_second_jit_rule(const struct site *site, struct derivation *derivation);
