/* Saved profiles for tests, and assertions on what commands print. */
#pragma once

#include "support/support.h"

#include <criterion/criterion.h>

/* Writes a scratch file. */
const char *write_text(const char *name, const char *text);

/* Runs perf-unwind with the arguments, asserts its exit status, and returns its output. */
struct command_result expect_status(int status, const char *arguments);

/*
 * Writes a recording of `samples` random chains through perf-unwind's own code, from threads
 * called "app" and "my worker". Equal seeds give equal recordings.
 */
void write_random_recording(const char *name, uint64_t seed, size_t samples);

/* Skips the test, saying why, unless the program is on the PATH. */
void require_program(const char *name);
