/* One sample's walk, told step by step. */
#pragma once

#include "symbols/site_names.h"
#include "unwind/sink.h"

#include <stdio.h>

struct explanation {
    struct sample_sink sink; /* give this and `trace` to session_trace() */
    struct walk_trace trace;
    const struct site_names *names;
    FILE *out;
};

struct explanation explanation_make(const struct site_names *names, FILE *out);
void explanation_free(struct explanation *explanation);
