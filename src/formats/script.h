/* The layout of `perf script`, written as the samples arrive. */
#pragma once

#include "base/arena.h"
#include "symbols/site_names.h"
#include "unwind/sink.h"

#include <stdio.h>

struct script_writer {
    struct sample_sink sink; /* give this to session_stream() */
    const struct site_names *names;
    FILE *out;
    bool shows_lines, shows_outcome;
    int write_error; /* errno of the thread whose write failed */

    /* What follows the address on each line of a site's frames, ended by a line of size 0. */
    ARRAY(const struct bytes *) lines; /* by twice the site id, plus one if borrowed */
    struct arena arena;
    struct text text;
};

struct script_writer script_writer_make(const struct site_names *names, bool shows_lines,
                                        bool shows_outcome, FILE *out);
/* Writes the last samples and frees the writer. After a failed write, errno says why. */
void script_writer_finish(struct script_writer *writer);
