/* One walk in progress, shared by its memory, its registers and its steps. */
#pragma once

#include "perfdata/record.h"
#include "process/machine.h"
#include "unwind/frame.h"
#include "unwind/site_store.h"

enum {
    WALK_MAX_FRAMES = 32768,
    /* Expression steps and register look-ups. A real walk takes a few for each frame. */
    WALK_BUDGET = 1000000,
};

struct walk_input {
    const struct sample_record *sample;
    const struct task *task;
    const struct arch *arch; /* NULL if the CPU is not supported */
    uint64_t time;
    uint32_t stack_limit;
    struct walk_trace *trace; /* may be NULL */
};

/* Where a walk starts. */
struct leaf {
    struct site *site; /* of `pc` */
    uint64_t pc, sp;
};

enum step {
    STEP_TAKEN,
    STEP_STOPPED,  /* the outcome says why */
    STEP_REJECTED, /* the rule gave a caller that cannot be true */
};

struct walk {
    const struct walk_input *input;
    const struct arch *arch;
    struct site_cache *sites;
    struct frames *frames;
    size_t first_frame; /* the user leaf's index in `frames` */
    const struct mapping *last_mapping;
    struct leaf leaf;
    enum step last_step;

    struct region window; /* the captured stack */
    bool window_is_full;
    bool on_other_stack;
    bool all_jit_frames_shown;     /* see JIT_FRAMES_ALL_OR_NONE */
    uint64_t last_record_searched; /* for a sign of that */
    uint64_t needed_end;
    uint64_t highest_address;
    uint64_t code_address_mask; /* clears an authentication code */

    uint32_t budget;
    uint32_t nesting;
    enum outcome outcome; /* set by whichever function returns false */
};

static inline struct frame *walk_frame(const struct walk *walk, size_t depth)
{
    return &walk->frames->items[walk->first_frame + depth];
}

static inline size_t walk_depth(const struct walk *walk)
{
    return walk->frames->count - walk->first_frame - 1;
}

static inline bool walk_stop(struct walk *walk, enum outcome outcome)
{
    walk->outcome = outcome;
    return false;
}

/* Refuses a sum that leaves the task's address range. */
static inline bool offset_address(struct walk *walk, uint64_t base, int64_t offset, uint64_t *sum)
{
    return (!__builtin_add_overflow(base, offset, sum) && *sum <= walk->highest_address) ||
           walk_stop(walk, OUTCOME_BAD_UNWIND_INFO);
}
