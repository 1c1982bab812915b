/* The files behind a recording's path: each mapped whole, or left open as a stream. */
#pragma once

#include "base/array.h"
#include "base/bytes.h"
#include "base/error.h"

enum {
    MAGIC_SIZE = 8,
};

struct input_file {
    char *name;           /* for messages */
    struct bytes mapping; /* empty for a stream */
    int stream;           /* positioned after the pipe header; -1 when mapped */
};

struct input {
    ARRAY(struct input_file) files; /* the one with the header, then a directory's data.N */
    bool swapped;                   /* written in the other byte order */
    bool pipe_mode;
    bool is_directory;
    char *missing_file; /* the first gap in the numbers of those data.N */
    char *kallsyms_path;
    int64_t written_at;
    uint64_t size;
};

/*
 * Checks the magic number. File mode that arrives as a stream is copied to a temporary file first,
 * as its build ids come last. `path` only names a `descriptor` that is not -1. Close `input`
 * whatever the result.
 */
bool input_open(struct input *input, const char *path, int descriptor, struct error *error);
void input_close(struct input *input);

/* Whether the bytes agree with one of perf's magic numbers, as far as they go. */
bool may_be_recording(struct bytes start);

/* Like read(), but never interrupted, and it waits even on a non-blocking descriptor. */
ptrdiff_t read_stream(int stream, void *buffer, size_t size);
