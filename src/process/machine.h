/*
 * The recorded machine's threads, processes and kernel, kept up to date from records in time
 * order. One thread at a time may use a machine, and that includes retaining and releasing its
 * address spaces.
 */
#pragma once

#include "perfdata/recording.h"
#include "process/address_space.h"
#include "process/module_store.h"
#include "process/runtime.h"
#include "process/stored_sites.h"

struct machine;

struct address_range {
    uint64_t start, end;
};

/* A thread as it was at one sample. To keep it past the next record, retain its address spaces. */
struct task {
    const char *comm; /* lives as long as the machine; equal names are the same pointer */
    uint32_t life;    /* dense; another one after an exec or when the tid is reused */
    bool in_exec;     /* it may still hold the registers of the program that it is replacing */
    runtime_set runtimes;
    enum jit_frames jit_frames;
    struct address_range stack; /* the mapping that holds sp; empty when not known */
    struct address_space *code;
    struct address_space *kernel_code; /* modules and BPF; all other addresses are the kernel's */
    const struct module *kernel;
    const struct stored_sites *stored_sites; /* live as long as the machine */
};

/* Both must outlive the machine. */
struct machine *machine_create(const struct recording *recording, struct module_store *modules);
void machine_destroy(struct machine *machine);

/* Takes any record but a sample. */
void machine_apply(struct machine *machine, const struct record *record);

/* After all walks: what was wrong with the first jitdump that failed them, or NULL. */
const char *machine_jit_problem(const struct machine *machine);

/* `sp` is the sample's user stack pointer, or 0. */
struct task machine_task(struct machine *machine, const struct sample_record *sample, uint64_t sp);

/* For a task with JIT_FRAMES_ALL_OR_SOME, gives JIT_FRAMES_ALL or JIT_FRAMES_SOME. */
enum jit_frames machine_survey_frames(struct machine *machine, const struct sample_record *sample,
                                      uint64_t sp, uint64_t fp);
