/* The layout of `perf script`, written as the samples arrive. */
#pragma once

#include "base/arena.h"
#include "symbols/site_names.h"
#include "unwind/sink.h"

#include <stdio.h>

/* In the order of their bits. */
#define SCRIPT_FIELDS "comm|pid|tid|cpu|time|period|event|trace|ip|sym|symoff|dso|dsoff|srcline"

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_TRACE = 1 << 7,
    FIELD_IP = 1 << 8, /* without it there are no frames */
    FIELD_SYM = 1 << 9,
    FIELD_SYMOFF = 1 << 10,
    FIELD_DSO = 1 << 11,
    FIELD_DSOFF = 1 << 12,
    FIELD_SRCLINE = 1 << 13,

    DEFAULT_FIELDS = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_PERIOD | FIELD_EVENT |
                     FIELD_TRACE | FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO,
};

struct script_layout {
    unsigned fields; /* enum script_field */
    unsigned asked;  /* a tracepoint has a period, or a lone frame, only if it is among these */
    /*
     * Follow the perf that made the recording in all things. Otherwise every sample is laid out
     * alike, with its chain, run-time addresses and whole source paths.
     */
    bool mimics_perf;
    bool shows_header, shows_outcome;
    bool shows_nanoseconds, counts_from_first;
    bool hides_chains, hides_marks;
    uint32_t most_frames; /* of a recorded chain, and again of an unwound one */
};

#define DEFAULT_SCRIPT_LAYOUT ((struct script_layout){DEFAULT_FIELDS, .most_frames = UINT32_MAX})

struct script_writer {
    struct sample_sink sink; /* give this to session_stream() */
    const struct site_names *names;
    struct script_layout layout;
    FILE *out;
    int write_error; /* errno of the thread whose write failed */

    /* Of the recording that is being read. */
    size_t id_width, event_width;
    bool shows_file_offsets;
    uint64_t time_origin;

    /* What follows the address on each line of a site's frames, ended by a line of size 0. */
    ARRAY(const struct bytes *) lines; /* by site id and form */
    struct arena arena;
    struct text text;
};

struct script_writer script_writer_make(const struct site_names *names, struct script_layout layout,
                                        FILE *out);
/* Writes the last samples and frees the writer. After a failed write, errno says why. */
void script_writer_finish(struct script_writer *writer);
