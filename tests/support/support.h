/* What tests in every folder need. Each fails the test rather than returning an error. */
#pragma once

#include "base/text.h"

#include <criterion/criterion.h>
#include <stdint.h>

#define FIXTURES SOURCE_ROOT "/tests/fixtures"
#define PROGRAM BUILD_ROOT "/perf-unwind"
/* Other projects' recordings. Tests that read them skip when the folder is absent. */
#define SHARED SOURCE_ROOT "/../shared"

/* A fresh folder, removed when the test's process exits. Repeated calls give the same one. */
const char *scratch_folder(void);
/* A path in it. This and all other strings returned here live until the test ends. */
const char *scratch_path(const char *name);
const char *write_scratch_file(const char *name, const void *data, size_t size);

/* The whole file, followed by a NUL. `size` may be NULL. */
const char *read_file(const char *path, size_t *size);

struct command_result {
    int status; /* 128 + the signal if one ended it */
    const char *out, *err;
};

/* Runs a shell command in the scratch folder. */
struct command_result run_command(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Put before a command, it subjects even root to the permissions of files. */
const char *without_privileges(void);

/* The next number of a seeded sequence. */
uint64_t next_random(uint64_t *state);

#define assert_contains(text, part)                                                                \
    cr_assert(contains(text, part), "'%s' is not in:\n%s", part, text)
#define assert_lacks(text, part) cr_assert(!contains(text, part), "'%s' is in:\n%s", part, text)

static inline bool contains(const char *text, const char *part)
{
    cr_assert_not_null(text);
    return strstr(text, part) != NULL;
}
