/*
 * Builds perf.data in memory and writes it in any container. All zeroes is an empty x86-64
 * recording. If no event is added before the first record, it has one like that of
 * `perf record -e cpu-clock --call-graph dwarf`. Records are written in the order of the calls.
 *
 *     struct builder builder = {0};
 *     builder_comm(&builder, 1, (struct comm_record){.pid = 7, .tid = 7, .name = "app"});
 *     builder_sample(&builder, (struct built_sample){.time = 2, .pid = 7, .tid = 7, ...});
 *     const char *path = builder_write(&builder, "perf.data", CONTAINER_FILE);
 *     builder_free(&builder);
 */
#pragma once

#include "base/text.h"
#include "perfdata/record.h"

#include <linux/perf_event.h>

#define BUILT_CHAIN_FIELDS                                                                         \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN)
#define BUILT_DWARF_FIELDS (BUILT_CHAIN_FIELDS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Bits of built_sample.registers on x86-64. */
enum {
    BUILT_X86_BX = 1,
    BUILT_X86_BP = 6,
    BUILT_X86_SP = 7,
    BUILT_X86_IP = 8,
};

enum container {
    CONTAINER_FILE,
    CONTAINER_PIPE,
    CONTAINER_COMPRESSED,      /* a file with COMPRESSED records */
    CONTAINER_COMPRESSED_PIPE, /* a pipe with COMPRESSED2 records */
    CONTAINER_DIRECTORY,       /* one data.N for each value that `cpu` had */
    CONTAINER_COMPRESSED_DIRECTORY,
    CONTAINER_KILLED, /* a file with data size 0 and no features */
    CONTAINER_COUNT,
};

/* Event N has the id N + 1. */
struct built_event {
    const char *name; /* NULL: not recorded */
    uint32_t type;
    uint64_t config;
    uint64_t period;
    uint64_t fields;        /* PERF_SAMPLE_*; 0: BUILT_DWARF_FIELDS */
    uint64_t read_format;   /* PERF_FORMAT_* */
    uint64_t branch_type;   /* PERF_SAMPLE_BRANCH_* */
    uint64_t register_mask; /* 0: that of x86-64 */
    uint32_t stack_size;    /* 0: 8192 */
    uint64_t flags;         /* the attr's bit-fields, from bit 0; sample_id_all is added */
};

struct built_sample {
    uint64_t time;
    int32_t pid, tid;
    uint32_t event;
    uint64_t ip;
    uint64_t period; /* 0: 1 */
    bool in_kernel, in_guest;
    bool has_exact_ip;
    const uint64_t *chain;
    size_t chain_count;
    enum sample_abi abi;    /* SAMPLE_ABI_NONE leaves out registers and stack */
    uint64_t registers[64]; /* by perf's bit number */
    struct bytes stack;     /* the valid bytes; cut to the event's stack_size */
    uint64_t counters[4];   /* for PERF_SAMPLE_READ, by event */
    struct bytes raw;       /* 4 bytes short of a multiple of 8 */
};

struct built_record {
    size_t offset, size;
    uint32_t cpu;
};

struct builder {
    const char *architecture;   /* NULL: "x86_64" */
    const char *kernel_release; /* NULL: not recorded */
    const char *command_line;   /* words separated by "|"; NULL: not recorded */
    uint32_t cpu_count;         /* 0: not recorded */
    bool swapped;               /* write the other byte order */
    uint32_t attr_size;         /* 0: 128 */
    uint32_t cpu;               /* of the records to come */

    ARRAY(struct built_event) events;
    struct text bytes;
    ARRAY(struct built_record) records;
    struct text build_ids;
};

/* Returns the event's index. */
uint32_t builder_event(struct builder *builder, struct built_event event);
/* Adds a file to the build-id table. */
void builder_build_id(struct builder *builder, const char *path, struct build_id id);

void builder_sample(struct builder *builder, struct built_sample sample);
void builder_mapping(struct builder *builder, uint64_t time, struct mapping_record mapping);
void builder_comm(struct builder *builder, uint64_t time, struct comm_record comm);
void builder_fork(struct builder *builder, uint64_t time, struct task_record task);
void builder_exit(struct builder *builder, uint64_t time, struct task_record task);
void builder_end_round(struct builder *builder);

/* Any other record: begin it, put its fields, add a trailer if it is the kernel's, and end it. */
void builder_begin(struct builder *builder, uint32_t type, uint16_t misc);
void builder_put(struct builder *builder, uint64_t value, size_t size);
void builder_put_string(struct builder *builder, const char *string);
void builder_put_trailer(struct builder *builder, int32_t tid, uint64_t time);
void builder_end(struct builder *builder);
/* Bytes that follow the last record without counting in its size. */
void builder_append(struct builder *builder, const void *data, size_t size);

/* Writes into the scratch folder, and returns the path. */
const char *builder_write(struct builder *builder, const char *name, enum container container);
void builder_free(struct builder *builder);
