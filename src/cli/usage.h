/* Runs argp so that bad usage neither ends the program nor reaches the terminal as it was typed. */
#pragma once

#include "base/error.h"

#include <argp.h>

/*
 * Parses every argument, even after a bad one, so argp_error() returns to its caller. Fails with
 * the first problem. Exits for --help and --version. The parser gets ARGP_KEY_INIT anew after an
 * unknown option.
 */
bool usage_parse(const struct argp *parser, void *input, int argc, char **argv,
                 struct error *error);

/* Prints the problem, and where help is. `title` is the command's argv[0]. */
void usage_report(const char *title, const struct error *error);
