/* What a mapping record means for a process or for the kernel. */
#pragma once

#include "process/frame_survey.h"
#include "process/machine.h"
#include "process/remapped_text.h"

/* What it takes to turn a record into a module. */
struct mapping_context {
    const struct recording *recording;
    struct module_store *modules;
    const struct origin *origin;
    struct build_id kernel_build_id; /* from the kernel's mapping, once it has come */
    uint64_t time;                   /* of the record */
};

/* False for anonymous and shared memory, a memfd, and the kernel's own pages such as the vdso. */
bool mapping_is_of_file(const struct mapping_record *record);

struct process_memory {
    struct address_space *code;
    const struct module *anonymous; /* made on first use */
    /* Until then, an ancestor's that the mappings still name, and when they parted from it. */
    const struct module *inherited;
    uint64_t forked_at;
    bool has_jitdump;
    struct remapping_evidence remapping;
    runtime_set runtimes;
    struct frame_survey survey;
    struct address_range main_stack;
    /* The latest anonymous data, in which other threads' stacks lie; a ring once it is full. */
    ARRAY(struct address_range) stack_candidates;
    size_t candidates_seen;
};

void process_memory_map(struct process_memory *memory, const struct mapping_context *context,
                        const struct mapping_record *record);
struct process_memory process_memory_fork(const struct process_memory *parent, uint64_t time);
/* Its anonymous module. Inherited code becomes a child's own only now, as most exec at once. */
const struct module *process_memory_anonymous(struct process_memory *memory,
                                              const struct mapping_context *context, int32_t pid);
/* For a process that has ended, whose code is still needed. */
void process_memory_forget_stacks(struct process_memory *memory);
void process_memory_free(struct process_memory *memory);

/* The mapping that holds `sp`; empty when not known. */
struct address_range process_memory_stack(const struct process_memory *memory, uint64_t sp);

struct kernel_memory {
    struct address_space *code;
    const struct module *kernel;
};

void kernel_memory_map(struct kernel_memory *memory, const struct mapping_context *context,
                       const struct mapping_record *record);
void kernel_memory_map_symbol(struct kernel_memory *memory, const struct mapping_context *context,
                              const struct kernel_symbol_record *record);
/* Also for a recording that never mapped the kernel. */
const struct module *kernel_memory_kernel(struct kernel_memory *memory,
                                          const struct mapping_context *context);
