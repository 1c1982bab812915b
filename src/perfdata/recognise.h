/* Finds records again after damage. The tests are strict, as stack dumps must not pass them. */
#pragma once

#include "perfdata/metadata.h"

/* From the header alone: whether the whole record is worth waiting for. */
bool may_be_recognised(const struct raw_record *raw);
/* A sample whose fields fill it exactly, a mapping, a thread's name, or a pipe's first event. */
bool is_recognised(const struct metadata *metadata, const struct raw_record *raw);
