/*
 * Reads whatever `perf record` writes (a file, a pipe or a directory; plain or compressed) as
 * typed records in time order. Stack dumps are not copied where the input can be mapped, and
 * memory does not grow with the length of the recording. One thread at a time may use a recording.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "perfdata/paging.h"
#include "perfdata/record.h"

struct recording;

struct event {
    const char *name;   /* as perf prints it: "cpu-clock:u", "cpu_core/cycles/" */
    const char *family; /* equal for the parts of one event on a hybrid CPU; else `name` */
    bool is_dummy;      /* has no samples: only side-band records, or a hardware trace */
    bool is_tracepoint;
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
    bool clock_is_monotonic;          /* recorded with -k mono */
    struct time_conversion time_conversion;
    struct clock_reference clock_reference;
    int64_t written_at; /* the input's modification time in ns since 1970; 0 for a live pipe */
    uint64_t size;      /* bytes of input; 0 when not known in advance */
    uint64_t first_sample_time, last_sample_time; /* 0 when not recorded */

    /* Running totals. */
    uint64_t bytes_read;
    uint64_t sample_records;    /* SAMPLE records of all events */
    uint64_t lost_samples;      /* LOST and LOST_SAMPLES, with nothing counted twice */
    uint64_t throttles;         /* times that the kernel throttled sampling */
    uint64_t throttled_samples; /* estimated from the time spent throttled */
    bool mappings_timed_out;    /* perf gave up listing those of a running process */
};

/* "-" is standard input. NULL, with `error` set, if nothing in it can be used. */
struct recording *recording_open(const char *path, struct error *error);
void recording_close(struct recording *recording);

/* The pointer is stable; the contents change only during recording_next(). */
const struct recording_info *recording_info(const struct recording *recording);

/*
 * Makes sure of the times of the first and last sample, by reading `path` once more if the
 * recording does not state them. Call it before the first record. False for a stream.
 */
bool recording_learn_span(struct recording *recording, const char *path);

/* The build id that the table lists for a path such as "[vdso32]"; unknown if there is none. */
struct build_id recording_build_id(const struct recording *recording, const char *path);

/* False at the end of the readable records. */
bool recording_next(struct recording *recording, struct record *record);

/* Afterwards: the byte offset and cause of damage or of an early end; NULL if it was whole. */
const struct error *recording_damage(const struct recording *recording);

/* Marks the present position. Marks never decrease. */
uint64_t recording_mark(const struct recording *recording);
/* Promises that no sample yielded before `mark` was taken will be looked at again. */
void recording_release(struct recording *recording, uint64_t mark);

/*
 * Lets so many bytes that were passed stay resident, and half as many more that were read ahead.
 * Pages are then given back in fewer calls, each of which interrupts all the program's threads.
 */
void recording_set_slack(struct recording *recording, uint64_t bytes);

/* Reads ahead for the next record. False if it is better to do the paging first. Optional. */
bool recording_read_on(struct recording *recording);

/* Hands over the work that was put off. If it is not taken, it is done when enough has piled up. */
struct paging recording_take_paging(struct recording *recording);
