/*
 * The records that a recording yields, decoded and in the host's byte order. Strings are
 * NUL-terminated and valid until the next record is read. A sample's bytes stay in place until
 * the caller releases them (see recording_release).
 */
#pragma once

#include "base/build_id.h"
#include "base/bytes.h"

enum record_kind {
    RECORD_SAMPLE,
    RECORD_MAPPING, /* MMAP, MMAP2 */
    RECORD_COMM,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_STORED_NAME,   /* one of our notes */
    RECORD_KERNEL_SYMBOL, /* KSYMBOL: BPF programs and trampolines */
    RECORD_SWITCH,        /* SWITCH, SWITCH_CPU_WIDE */
};

/* 64-bit values in the writer's byte order, possibly unaligned. Read them with words_get(). */
struct words {
    const uint8_t *data;
    uint32_t count;
    bool swapped;
};

static inline uint64_t words_get(struct words words, size_t index)
{
    return load_unsigned(words.data + 8 * index, 8, words.swapped);
}

enum sample_abi {
    SAMPLE_ABI_NONE, /* no user registers */
    SAMPLE_ABI_32,
    SAMPLE_ABI_64,
};

enum sample_mode {
    SAMPLE_MODE_USER,
    SAMPLE_MODE_KERNEL, /* or in a guest that the kernel runs */
    SAMPLE_MODE_OTHER,  /* the hypervisor, or not known */
};

/*
 * A group read yields one of these for each member whose count grew. An off-CPU sample looks like
 * any other with a recorded chain, and a deferred chain arrives whole.
 */
struct sample_record {
    uint64_t number; /* of its SAMPLE record among all, in the order yielded, from 0 */
    uint64_t ip;     /* 0 when not sampled */
    uint64_t period;
    int32_t pid, tid; /* -1 when not sampled */
    int32_t cpu;      /* likewise */
    uint32_t event;   /* index into the recording's events */
    enum sample_mode mode;
    enum sample_abi abi;
    struct words chain;     /* CALLCHAIN, leaf first, with its context markers */
    struct words registers; /* REGS_USER: one value for each bit of `register_mask` */
    uint64_t register_mask;
    struct bytes fields;     /* RAW, as of a tracepoint; see tracepoints.h */
    const uint8_t *remark;   /* from our notes; see unwind/remark.h */
    struct bytes stack;      /* the valid part (dyn_size) of the dump, from sp upwards */
    uint32_t stack_capacity; /* the sample's own size field; 0 without a dump */
    uint16_t remark_size;    /* 0 without one */
    bool has_exact_ip;       /* from a precise event; see unwind/skid.h */
    bool in_guest; /* `ip` is a virtual machine's; the registers and stack are the host's */
};

struct mapping_record {
    int32_t pid, tid;
    uint64_t start, length, file_offset;
    const char *path;
    struct build_id build_id;           /* from the record, else from the build-id table by path */
    uint64_t device, inode, generation; /* 0 when unknown */
    bool executable;
    bool kernel;      /* the kernel itself or a module; guests' mappings are not yielded */
    bool huge_pages;  /* MAP_HUGETLB */
    bool changeable;  /* writable or shared, so it may hold code that its file does not */
    bool synthesized; /* perf copied it from /proc, so it may be any part of a segment */
};

struct comm_record {
    int32_t pid, tid;
    const char *name;
    bool exec;
};

/* FORK and EXIT. */
struct task_record {
    int32_t pid, tid, parent_pid, parent_tid;
    bool synthesized; /* the task was already running, and its own mappings follow */
};

struct kernel_symbol_record {
    uint64_t start, length;
    const char *name;
    bool removed;
};

/* The thread gets a CPU, or leaves it. */
struct switch_record {
    int32_t pid, tid;
    bool leaves;
    bool is_preempted; /* it leaves though it could run on; kernels before 4.17 do not say */
};

/* The name of an address whose code is gone, such as a JIT's. Remarks refer to it by its id. */
struct stored_name {
    uint32_t id;
    bool in_kernel, is_ambiguous;
    const char *path;         /* of its module */
    uint64_t offset;          /* in that module */
    uint64_t function_offset; /* in the function */
    const char *function;     /* NULL if it has no name */
    const char *file;         /* NULL when unknown */
    uint32_t line;
    /* Several functions may have had the address. Their names come latest first, and end with 0. */
    uint64_t since;
};

struct record {
    enum record_kind kind;
    uint64_t time; /* nanoseconds on the recording's clock; 0 when unknown */
    union {
        struct sample_record sample;
        struct mapping_record mapping;
        struct comm_record comm;
        struct stored_name stored_name;
        struct task_record task;
        struct kernel_symbol_record kernel_symbol;
        struct switch_record context_switch;
    };
};
