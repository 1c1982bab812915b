/* The options and arguments that every command takes. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "cli/progress.h"
#include "session/options.h"

#include <argp.h>

struct path_list {
    const char **items;
    size_t count, capacity;
};

struct common_options {
    struct session_options session;
    struct path_list inputs;       /* "perf.data" if none is named */
    struct path_list other_inputs; /* files that options name; no output may replace them either */
    ARRAY(const char *) debug_dirs;
    const char *output; /* NULL for standard output */
    bool has_default_input;
    bool converts; /* the output is a recording, so it may replace one that can be made again */
    bool quiet;
    bool counts_samples; /* --weight samples */
    bool has_met_saved_profile;
    struct progress progress;
};

/*
 * Parses a command's own options, whose parser gets `own_input`, together with the common ones.
 * Exits on bad usage and for --help. `common` must stay where it is.
 */
void parse_arguments(const struct argp *own, void *own_input, struct common_options *common,
                     int argc, char **argv);
/* The same, but bad usage is left in `error`, and the other arguments still take effect. */
bool try_parse_arguments(const struct argp *own, void *own_input, struct common_options *common,
                         int argc, char **argv, struct error *error);
void common_options_free(struct common_options *options);

/* The common options that some outputs have no use for. */
enum optional_option {
    OPTION_NO_INLINE = 1 << 0,
    OPTION_NO_KERNEL = 1 << 1,
    OPTION_LINES = 1 << 2,
    OPTION_WEIGHT_SAMPLES = 1 << 3,
    OPTION_ROOT = 1 << 4,
    OPTIONS_OF_UNWINDING = 1 << 5, /* those that only change how a recording is unwound and named */
};

/* Lists those of the `wanted` options that were given, with commas between them. */
struct text list_given_options(const struct common_options *options, unsigned wanted);
/* Warns of those of the `unused` options that were given. */
void warn_of_unused(const struct common_options *options, unsigned unused);

/* For a command's parser. Like argp_error(), they note bad usage and return; see usage.h. */

/* The index of `argument` among the `|`-separated choices. */
unsigned parse_choice(struct argp_state *state, const char *option, const char *choices,
                      const char *argument);
uint64_t parse_number(struct argp_state *state, const char *option, uint64_t least, uint64_t most,
                      const char *argument);
/* The number of rows that --top asks for; 0 gives SIZE_MAX. */
size_t parse_top(struct argp_state *state, const char *argument);
double parse_percent(struct argp_state *state, const char *option, const char *argument);
