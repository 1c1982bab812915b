/* A jitdump: each load and move of compiled code, with its time, name, lines and unwind data. */
#pragma once

#include "base/file_contents.h"
#include "process/jit.h"

struct jit_dump;

/* How a dump's times relate to the recording's. */
struct jit_dump_clock {
    struct time_conversion conversion;
    bool is_monotonic;  /* the recording uses the dump's clock */
    uint64_t mapped_at; /* when the process mapped the dump; 0 if before the recording */
};

/* Takes `contents` over, and keeps whatever precedes any damage. NULL if it is no jitdump. */
struct jit_dump *jit_dump_create(struct file_contents contents, const struct jit_dump_clock *clock,
                                 const struct jit_process *process);
/* The records from `offset` on in a later state of the same file, which is only borrowed. */
struct jit_dump *jit_dump_continue(const struct jit_dump *earlier, struct bytes file,
                                   size_t offset);
void jit_dump_destroy(struct jit_dump *dump);

/* Whether its last record is torn or damaged, and where that starts. */
bool jit_dump_ends_early(const struct jit_dump *dump, size_t *offset);

/* The time from which its records may be lost; INT64_MAX unless it ends early. */
int64_t jit_dump_lost_from(const struct jit_dump *dump);

/* The offset just after its last load, where it can be continued; 0 if it has none. */
size_t jit_dump_end_of_loads(const struct jit_dump *dump);

/* The load that the writer gave this number, or NULL. For one thread at a time. */
const struct jit_code *jit_dump_numbered(struct jit_dump *dump, uint64_t number);

/* Whether another load has the same bytes, so that they do not tell which is in memory. */
bool jit_code_has_twin(const struct jit_code *code);

/* Asked by the dump's writer, or by a process forked from it. Times are the recording's. */
struct jit_query {
    uint64_t address, time;
    int32_t pid;        /* a child that keeps its parent's dump open puts this in its records */
    uint64_t parted_at; /* what the writer loaded later is not in the asker's private memory */
};

struct jit_answer {
    const struct jit_code *code; /* NULL if there is none */
    int64_t loaded_at;
    bool is_own;       /* else a relative loaded it, which counts only if they share the memory */
    int64_t lost_from; /* of its dump */
};

/* Thread-safe. */
struct jit_answer jit_dump_find(const struct jit_dump *dump, const struct jit_query *query);
