/* What `perf-unwind script` and `--format script` share. */
#pragma once

#include "cli/command.h"
#include "cli/options.h"
#include "formats/script.h"

/* Writes the samples of all inputs to the output, and then their summaries. */
enum exit_status write_script(struct common_options *options, struct script_layout layout);
