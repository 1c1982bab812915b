/* Single-steps a program, with all its threads and children, and samples it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct recorder_options {
    char **command;             /* ends with NULL */
    const char *build_id_cache; /* the folder that receives the vdso */
    uint32_t stack_size;        /* a multiple of 8, at most MOST_STACK_BYTES */
    uint32_t sample_every;      /* instructions of one thread; at least 1 */
    uint32_t interrupt_every;   /* likewise, between SIGURGs; 0 for none */
    uint32_t most_skid;         /* likewise, from a sample's pc to its registers; 0 for none */
    bool with_loader;
};

/* Returns the program's wait status. Exits with EX_NOPERM where ptrace is forbidden. */
int record(const struct recorder_options *options, FILE *perf_data, FILE *true_chains);
