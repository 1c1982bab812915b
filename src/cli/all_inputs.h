/* For the commands that make one output of all their inputs. Problems are reported on the way. */
#pragma once

#include "cli/input.h"
#include "cli/output.h"
#include "compare/run.h"

/* All zeroes is none. */
struct inputs_read {
    size_t count;
    ARRAY(struct summary) summaries; /* of those that are recordings */
    struct text title;
};

/* Initialises `profile`, which the caller frees. */
enum exit_status merge_inputs(struct session *session, struct common_options *options,
                              struct profile *profile, struct inputs_read *read);
/* The merged profile as a run. `read` must outlive it. */
struct measured_run describe_merged(const struct common_options *options,
                                    const struct profile *profile, struct inputs_read *read);

/* Hands `sink` the samples of one input after another. */
enum exit_status stream_inputs(struct session *session, struct common_options *options,
                               struct sample_sink *sink, struct inputs_read *read);

/* Writes the only input as a perf.data with call chains. */
enum exit_status convert_input(struct session *session, struct common_options *options,
                               const struct output *output, struct inputs_read *read);

/* Prints the summaries, once the output is closed, and frees `read`. */
void inputs_read_finish(struct inputs_read *read, const struct common_options *options,
                        const struct output *output);
