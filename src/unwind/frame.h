/* What unwinding a sample gives. */
#pragma once

#include "base/array.h"
#include "unwind/site.h"

struct frame {
    struct site *site;
    const struct step_rule *rule; /* the one that was used to leave it; NULL if not unwound */
    uint64_t pc;                  /* the run-time address; for a caller, its return address */
    uint64_t sp;                  /* 0 when not known */
    uint64_t cfa;                 /* 0 when not known */
    uint32_t saved_words;         /* a hash of the registers that it saved; 0 unless stitching */
};

struct frames {
    struct frame *items;
    size_t count, capacity;
};

struct walk_result {
    enum outcome outcome;
    uint32_t frame_count;     /* leaf first */
    uint32_t kernel_frames;   /* these come first */
    uint32_t borrowed_frames; /* these come last */
    /* For a sample with a dump: the bytes that the walk was allowed to read... */
    uint64_t window_start, window_end;
    /* ...and the end of the highest word that it read or was refused. */
    uint64_t needed_end;
};

struct traced_read {
    uint32_t depth; /* of the user frame that was being left */
    uint64_t address, value;
    bool refused;
};

struct traced_rejection {
    uint32_t depth;
    const struct step_rule *rule;
    uint64_t return_address;
    const char *reason;
};

/* The details of one walk, for explaining it. */
struct walk_trace {
    ARRAY(struct traced_read) reads;
    ARRAY(struct traced_rejection) rejections;
    bool has_skid;            /* see skid.h */
    uint8_t unknown_register; /* for OUTCOME_UNKNOWN_REGISTER */
};

/* For when the callers of the frame at `depth` are taken back. */
static inline void trace_forget_above(struct walk_trace *trace, size_t depth)
{
    while (trace->reads.count && array_last(&trace->reads)->depth > depth)
        trace->reads.count--;
    while (trace->rejections.count && array_last(&trace->rejections)->depth > depth)
        trace->rejections.count--;
}

/* The run-time address of a frame's module's own address 0. */
static inline uint64_t frame_load_bias(const struct frame *frame)
{
    return frame->pc - (frame->site->address & ~(uint64_t)frame->site->key.arch->mode_bit);
}
