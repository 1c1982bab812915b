/* Writes the records of a jitdump, for x86-64 and process 42. */
#pragma once

#include "support/encoder.h"

enum jitdump_record {
    JITDUMP_LOAD = 0,
    JITDUMP_MOVE = 1,
    JITDUMP_LINES = 2,
    JITDUMP_UNWINDING = 4,
};

/* Drops whatever was written before. */
static inline void jitdump_header(struct encoder out, uint64_t time, uint64_t flags)
{
    out.bytes->count = 0;
    const uint32_t fields[] = {0x4A695444, 1, 40, 62, 0, 42};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        encode(out, fields[i], 4);
    encode(out, time, 8);
    encode(out, flags, 8);
}

/* Starts a record with its 64-bit fields, and returns its offset for jitdump_end(). */
static inline size_t jitdump_start(struct encoder out, enum jitdump_record type, uint64_t time,
                                   const uint64_t *fields, size_t count)
{
    size_t start = out.bytes->count;
    encode(out, type, 4);
    encode(out, 0, 4);
    encode(out, time, 8);
    for (size_t i = 0; i < count; i++)
        encode(out, fields[i], 8);
    return start;
}

static inline void jitdump_end(struct encoder out, size_t start)
{
    encode_at(out, start + 4, out.bytes->count - start, 4);
}

static inline void jitdump_load(struct encoder out, uint64_t pid, uint64_t time, uint64_t address,
                                const char *name, const char *code)
{
    size_t start = jitdump_start(out, JITDUMP_LOAD, time,
                                 (uint64_t[]){pid, address, address, strlen(code), 0}, 5);
    encode_string(out, name);
    text_append_string(out.bytes, code);
    jitdump_end(out, start);
}

static inline void jitdump_move(struct encoder out, uint64_t time, uint64_t from, uint64_t to)
{
    jitdump_end(out,
                jitdump_start(out, JITDUMP_MOVE, time, (uint64_t[]){0, to, from, to, 5, 0}, 6));
}

/* One entry of a JITDUMP_LINES record. */
static inline void jitdump_line(struct encoder out, uint64_t address, uint32_t line,
                                const char *file)
{
    encode(out, address, 8);
    encode(out, line, 4);
    encode(out, 0, 4);
    text_append(out.bytes, file, strlen(file) + 1);
}
