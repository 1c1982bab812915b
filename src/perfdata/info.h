/* What a recording says about its events and its machine. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct tracepoint;

/* What an event's samples say about the time of their thread. */
enum __attribute__((packed)) event_role {
    ROLE_NONE,
    ROLE_RUNNING,  /* a clock, or cycles */
    ROLE_LEAVING,  /* taken as the thread leaves its CPU */
    ROLE_SLEEPING, /* perf's own offcpu-time */
};

struct event {
    const char *name;   /* as perf prints it: "cpu-clock:u", "cpu_core/cycles/" */
    const char *family; /* equal for the parts of one event on a hybrid CPU; else `name` */
    struct tracepoint *tracepoint; /* NULL for other kinds of event */
    enum event_role role;
    bool misses_a_mode;      /* it leaves out the kernel, or user space */
    bool counts_occurrences; /* that the kernel sees itself, unlike a CPU's counters */
    bool is_dummy;           /* has no samples: only side-band records, or a hardware trace */
    bool counts_nanoseconds;
    bool has_time;
    bool has_totals;     /* some samples so far sum up the whole run, and got the time of its end */
    bool has_chain;      /* its samples carry a CALLCHAIN */
    uint32_t stack_size; /* bytes asked for with --call-graph dwarf,N; 0 without dumps */
};

/* Turns raw cycle counts into the recording's clock: zero + (cycles * multiplier >> shift). */
struct time_conversion {
    uint64_t shift, multiplier, zero; /* all 0 when not recorded */
};

/* One moment, in ns since 1970 and on the recording's clock; 0 without `perf record -k`. */
struct clock_reference {
    uint64_t date, time;
};

/* Strings are NULL when not recorded, and live as long as the recording. */
struct recording_info {
    /* Known before the first record that needs them is yielded. */
    ARRAY(struct event) events;
    uint16_t elf_machine; /* EM_*; inferred where not recorded; EM_NONE if that fails too */
    const char *architecture, *hostname, *kernel_release, *perf_version;
    const char *kallsyms_path;        /* the copy in a --kcore directory */
    ARRAY(const char *) command_line; /* perf's own words, from its path on */
    uint32_t online_cpus;             /* 0 when not recorded */
    uint32_t available_cpus;
    const char *cpu_description, *cpu_id;
    uint64_t memory_kilobytes;
    bool clock_is_monotonic; /* recorded with -k mono */
    struct time_conversion time_conversion;
    struct clock_reference clock_reference;
    int64_t written_at; /* the input's modification time in ns since 1970; 0 for a live pipe */
    bool is_unwound;    /* we wrote it, with call chains in place of its dumps... */
    bool has_original;  /* ...from a file, whose time `written_at` then is */
    uint64_t size;      /* bytes of input; 0 when not known in advance */
    uint64_t first_sample_time, last_sample_time; /* 0 when not recorded */

    /* Whom perf watched: all threads, or else those listed, if it says. */
    bool is_system_wide;
    ARRAY(int32_t) watched_threads;
    bool watches_children;
    uint32_t most_counters; /* of any event; for a system-wide one, that is its CPUs */
    bool has_switch_records;

    /* Running totals. */
    uint64_t bytes_read;
    uint64_t sample_records;    /* SAMPLE records of all events */
    uint64_t lost_samples;      /* LOST and LOST_SAMPLES, with nothing counted twice */
    uint64_t gaps;              /* times that a full buffer dropped records, of whatever kind */
    uint64_t throttles;         /* times that the kernel throttled sampling */
    uint64_t throttled_samples; /* estimated from the time spent throttled */
    bool mappings_timed_out;    /* perf gave up listing those of a running process */
};
