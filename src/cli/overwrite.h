/* Keeps the output of every command from replacing a file that is read. */
#pragma once

#include "base/error.h"
#include "cli/options.h"

/*
 * Fails if `path`, which `option` names, is one of the inputs, or is of a kind that is read without
 * being named and is never written, such as a program. NULL and "-" are standard output.
 */
bool may_overwrite(const struct common_options *options, const char *option, const char *path,
                   struct error *error);
