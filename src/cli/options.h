/* The options and arguments that every command takes. */
#pragma once

#include "cli/progress.h"
#include "profile/options.h"

#include <argp.h>

struct common_options {
    struct session_options session;
    ARRAY(const char *) inputs; /* "perf.data" if none is named */
    ARRAY(const char *) debug_dirs;
    const char *output; /* NULL for standard output */
    bool quiet;
    bool counts_samples; /* --weight samples */
    struct progress progress;
};

/*
 * Parses a command's own options, whose parser gets `own_input`, together with the common ones.
 * Exits on bad usage and for --help. `common` must stay where it is.
 */
void parse_arguments(const struct argp *own, void *own_input, struct common_options *common,
                     int argc, char **argv);
void common_options_free(struct common_options *options);

/* For a command's parser. All exit with a message that names the option. */

/* The index of `argument` among the `|`-separated choices. */
unsigned parse_choice(struct argp_state *state, const char *option, const char *choices,
                      const char *argument);
uint64_t parse_number(struct argp_state *state, const char *option, uint64_t least, uint64_t most,
                      const char *argument);
const char *parse_output_path(struct argp_state *state, const char *option, const char *path);
