/* Reads folded stacks, ours or another tool's. docs/formats.md says what is accepted. */
#pragma once

#include "formats/read_options.h"
#include "session/session.h"

/* Lines that make no sense are skipped, and make the file READ_DAMAGED. */
enum read_status folded_read(struct bytes contents, const char *path,
                             const struct read_options *options, struct profile *profile,
                             struct error *error);
