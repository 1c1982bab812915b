/* Writes the perf.data that `perf record --call-graph dwarf` would, with two differences.
 * Sample N is timed at one second plus N microseconds, which is how a scorer finds it again.
 * A dump that ends before its limit is padded by one word and not to the limit, to save space. */
#pragma once

#include "base/array.h"
#include "images.h"
#include "mappings.h"
#include "tracee.h"

#include <stdint.h>
#include <stdio.h>

/* perf's own limit is a little higher, but there the kernel shortens each dump to fit a record. */
enum {
    MOST_STACK_BYTES = 65024
};

struct task_id {
    pid_t pid;
    pid_t tid;
};

struct perf_file {
    FILE *file;
    uint32_t stack_size;
    bool is_precise; /* its samples are marked as having an exact pc */
    uint64_t sample_count;
    ARRAY(struct mapped_image) images;
};

/* `file` is empty and seekable, and stays the caller's, who checks it for errors. */
struct perf_file perf_file_start(FILE *file, uint32_t stack_size, bool is_precise);
void perf_file_finish(struct perf_file *perf);

void perf_file_exec(struct perf_file *perf, struct task_id task, const char *name);
void perf_file_fork(struct perf_file *perf, struct task_id task, struct task_id parent);
void perf_file_exit(struct perf_file *perf, struct task_id task);
void perf_file_mapping(struct perf_file *perf, struct task_id task, const struct mapping *mapping);
void perf_file_build_id(struct perf_file *perf, const struct mapped_image *image);
/* `pc` replaces the tracee's own, among the registers too. */
void perf_file_sample(struct perf_file *perf, struct task_id task, uint64_t pc,
                      const struct tracee *tracee, const uint8_t *stack, size_t size);
