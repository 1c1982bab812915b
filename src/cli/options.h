/* The options and arguments that every command takes. */
#pragma once

#include "base/error.h"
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

/* For a command's parser. Like argp_error(), they note bad usage and return; see usage.h. */

/* The index of `argument` among the `|`-separated choices. */
unsigned parse_choice(struct argp_state *state, const char *option, const char *choices,
                      const char *argument);
uint64_t parse_number(struct argp_state *state, const char *option, uint64_t least, uint64_t most,
                      const char *argument);
double parse_percent(struct argp_state *state, const char *option, const char *argument);
