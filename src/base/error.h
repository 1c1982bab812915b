/* A message for the user: it names the file, the cause and the way out. No trailing newline. */
#pragma once

#include <stdbool.h>

struct error {
    char message[1024];
};

/* Returns false, so that a failing function can end with `return fail(...)`. */
bool fail(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
