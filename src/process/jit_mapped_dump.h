/*
 * A jitdump that a process has mapped. It is found and read when first needed. Under a live pipe it
 * is still being written, and is read on as later samples come.
 */
#pragma once

#include "process/jit_dump.h"
#include "process/jit_files.h"

struct mapped_dump;

/* Reads nothing yet. `places` and `process` must outlive the result. */
struct mapped_dump *mapped_dump_create(const char *path, const struct jit_dump_clock *clock,
                                       const struct jit_places *places,
                                       const struct jit_process *process);
void mapped_dump_destroy(struct mapped_dump *mapped);

const char *mapped_dump_path(const struct mapped_dump *mapped);

/* Thread-safe. Replaces `best` if the dump has a better answer. */
void mapped_dump_ask(struct mapped_dump *mapped, const struct jit_query *query,
                     struct jit_answer *best);

/* What kept it from answering, as one line, or NULL. After all questions. */
const char *mapped_dump_problem(struct mapped_dump *mapped);

/* After the recording has ended, when its writer has flushed it. */
void mapped_dump_read_to_end(struct mapped_dump *mapped);
