/* A jitdump: each load and move of compiled code, with its time, name, lines and unwind data. */
#pragma once

#include "image/file_contents.h"
#include "process/jit.h"

struct jit_dump;

/* How a dump's times relate to the recording's. */
struct jit_dump_clock {
    struct time_conversion conversion;
    bool is_monotonic;  /* the recording uses the dump's clock */
    uint64_t mapped_at; /* when the process mapped the dump; 0 if before the recording */
};

/* Takes `contents` over, and keeps whatever precedes any damage. NULL if it is no jitdump. */
struct jit_dump *jit_dump_create(struct file_contents contents, const struct jit_dump_clock *clock);
void jit_dump_destroy(struct jit_dump *dump);

/* The load that the writer gave this number, or NULL. For one thread at a time. */
const struct jit_code *jit_dump_numbered(struct jit_dump *dump, uint64_t number);

/* Thread-safe. The code that was at `address` at `time` on the recording's clock, or NULL. */
const struct jit_code *jit_dump_find(const struct jit_dump *dump, uint64_t address, uint64_t time);
