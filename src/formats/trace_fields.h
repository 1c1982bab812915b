/* The `trace` field of `perf script`: what a tracepoint or probe recorded. */
#pragma once

#include "base/text.h"
#include "symbols/symbolizer.h"
#include "unwind/sink.h"

/* Appends printable text with no line end; nothing for a sample of another kind of event. */
void append_trace_fields(struct text *text, const struct unwound_sample *sample,
                         struct symbolizer *symbolizer);
