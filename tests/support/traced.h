/* Tracepoints for built recordings. */
#pragma once

#include "support/builder.h"

#define TRACED_FIELDS (BUILT_CHAIN_FIELDS | PERF_SAMPLE_RAW)

/* The description of a field, for `traced_format.fields`. Offsets start at 8. */
#define FIELD(declaration, offset, size, is_signed)                                                \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"

struct traced_format {
    const char *system, *name;
    const char *fields;
    const char *print; /* the format string and its arguments */
};

/* Adds an event for each format, whose id is the event's index, and then perf's tracing data. */
void traced_events(struct builder *builder, const struct traced_format *formats, size_t count);

/* Adds a sample whose fields, from offset 8 on, are these 64-bit values. */
void traced_sample(struct builder *builder, struct built_sample sample, const uint64_t values[4]);
