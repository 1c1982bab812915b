/* What is known of one recording besides its stacks: outcomes, losses, and what to do. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"
#include "image/image.h"
#include "process/runtime.h"
#include "unwind/outcome.h"

enum {
    FORECAST_SIZES = 5, /* 4, 8, 16, 32 and 64 KiB */
    LARGEST_DUMP = 65528,
    /* Bucket n counts values above 2^(n-1) and up to 2^n; bucket 0 counts 0 and 1. */
    HISTOGRAM_BUCKETS = 17,
};

/* What recording again with --call-graph dwarf,`stack_size` should give. */
struct forecast_point {
    uint32_t stack_size;
    double complete_percent;
    uint64_t file_size;
    double least_percent; /* if no page that lies wholly within a frame was ever touched */
};

#define UNTOUCHED_PAGES                                                                            \
    "The kernel stops copying a stack at a page that was never touched, as in a large frame."

static inline bool forecast_is_range(struct forecast_point point)
{
    return point.complete_percent - point.least_percent >= 1;
}

struct forecast {
    struct forecast_point points[FORECAST_SIZES];
    struct forecast_point recommended;
    uint32_t recorded_size; /* 0 if the recording has no stack dumps, and so no forecast */
    uint64_t samples_won;   /* cut stacks that the recommended size would hold */
    uint64_t too_deep;      /* stacks that no dump can hold */
    uint64_t stitchable;    /* cut stacks whose thread has a complete one to borrow from */
    bool is_lower_bound;    /* some stacks may be deeper than the evidence shows */
};

/* What advice wins in its samples, the most valuable first. */
enum gain {
    GAIN_STACKS,
    GAIN_FUNCTIONS, /* the names of all that is written in a runtime's language */
    GAIN_NAMES,
    GAIN_COUNT,
};

struct advice {
    const char *text;    /* a sentence */
    const char *command; /* what to paste; may be NULL */
    uint64_t samples;    /* how many it would win */
    enum gain gain;
    bool is_minor;      /* it would win under 1% of the samples */
    const char *format; /* of the text; equal for advice of one kind */
    size_t more_files;  /* that the text does not name */
};

struct other_event {
    const char *name;
    uint64_t samples;
};

/* A function whose frames fill the dumps of cut stacks. */
struct large_frame {
    const char *function, *file;
    uint64_t frame_size;  /* the largest seen */
    uint64_t total_bytes; /* of the dumps, over all its frames in all cut stacks */
    uint64_t frames;
};

/* Code that cost stacks or names. */
struct troubled_file {
    const char *path;
    const char *build_id;   /* in hex; empty if it has none */
    const char *search_log; /* where we looked, a line each; may be empty */
    enum image_state state;
    bool is_jit;
    bool is_forbidden; /* this user may not read the recorded path */
    bool is_not_elf;   /* nor was it when it was recorded, as far as can be told */
    bool is_portable_executable;
    const struct runtime_facts *runtime; /* that runs its JIT or precompiled code; may be NULL */
    uint64_t samples;                    /* with a frame in it; 0 if not counted */
    uint64_t cut[OUTCOME_COUNT]; /* stacks that ended in it for want of the file or its rules */
    uint64_t unnamed_samples;    /* with at least one unnamed frame in it */
    uint64_t ambiguous_samples;  /* with a frame that a perf map gives to several functions */
};

/* Of the selected event's samples that passed the filters. */
struct sample_counts {
    uint64_t samples, weight;
    uint64_t unsampled_weight; /* besides: the time of a derived event that no sample stands for */
    uint64_t outcomes[OUTCOME_COUNT];
    uint64_t outcome_weights[OUTCOME_COUNT];
    uint64_t examples[OUTCOME_COUNT]; /* the number of the first sample with each outcome */
    uint64_t outcomes_of_all_events[OUTCOME_COUNT]; /* of all that the session unwinds */

    /* Only if the session gathers details. */
    uint64_t methods[METHOD_COUNT];        /* steps taken */
    uint64_t depths[HISTOGRAM_BUCKETS];    /* user frames */
    uint64_t stack_use[HISTOGRAM_BUCKETS]; /* bytes, of complete stacks */
};

/* Strings are printable UTF-8 and owned by the summary. */
struct summary {
    const char *path;
    const char *arguments; /* for a shell: the options that decide outcomes, then the path */
    const char *symfs;     /* NULL unless given */
    const char *damage;    /* the message for a damaged recording, or NULL */
    const char *event;
    const char *unsupported_cpu; /* set if stack dumps were left unused because of it */
    const char *kernel_problem, *jit_problem; /* may be NULL */
    uint64_t sample_records;                  /* of all events */
    ARRAY(struct other_event) other_events;
    uint64_t switch_samples; /* taken as threads left the CPU */
    bool allows_wall, allows_off_cpu, is_of_derived_event;
    const char *command_for_waits; /* set if it is, and no event has the stacks of waits */
    uint64_t lost_samples, throttles, throttled_samples;
    bool was_filtered, was_stitched, asked_debuginfod;

    struct sample_counts counts;
    struct forecast forecast;
    ARRAY(struct large_frame) large_frames; /* largest total first */
    ARRAY(struct troubled_file) files;      /* costliest first */
    /* A runtime whose own functions are in no frame, or NULL; and the samples in it. */
    const struct runtime_facts *silent_interpreter;
    uint64_t interpreted_samples;
    ARRAY(struct advice) advice; /* whatever wins stacks, then names; most samples first */
    size_t advice_shown;         /* the first few, which matter */

    struct arena strings;
};

void summary_free(struct summary *summary);

/* A printable copy that the summary owns. */
const char *summary_keep(struct summary *summary, const char *string);

/* "missing", "mismatch", "broken", "reused addresses", "no unwind data" or "no symbols". */
const char *troubled_file_problem(const struct troubled_file *file);

/* In samples. */
uint64_t troubled_file_cost(const struct troubled_file *file);

/* Whether so many are under 1% of the samples, and not worth a reader's attention. */
bool is_minor_share(const struct summary *summary, uint64_t samples);

/* What the share complete is a share of: every outcome but kernel-only. */
uint64_t unwindable_count(const uint64_t outcomes[OUTCOME_COUNT]);
uint64_t truncated_count(const uint64_t outcomes[OUTCOME_COUNT]);
/* Among `first` and the outcomes after it. */
enum outcome commonest_outcome(const uint64_t outcomes[OUTCOME_COUNT], enum outcome first);
/* Without any, the share complete says nothing. */
bool has_unwound_samples(const uint64_t outcomes[OUTCOME_COUNT]);

/* Both are to one decimal and rounded down, so that 100 means all. */
double percent_rounded_down(uint64_t part, uint64_t whole);
double complete_percent(const uint64_t outcomes[OUTCOME_COUNT]);

/* The ending of a noun that follows the count. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

struct size_text {
    char text[24];
};

/* "12 kB", "3.4 MB" */
struct size_text size_format(uint64_t bytes);
