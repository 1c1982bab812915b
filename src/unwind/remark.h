/*
 * What a sample's call chain does not tell of its walk, as `--format perf` stores it beside the
 * chain: the outcome, the borrowed frames, and the frames whose names do not follow from their
 * addresses. docs/formats.md has the layout.
 */
#pragma once

#include "perfdata/packer.h"
#include "unwind/outcome.h"

/* What is said of one frame. */
enum {
    MARK_DISTRUSTED, /* the file at hand was not the recorded build, so it must give no name */
    MARK_FIRST_NAME, /* plus the id of a stored name */
};

/* The reader's place in a remark. */
struct remark {
    bool is_present;
    enum outcome outcome;
    uint32_t borrowed_frames;
    struct cursor marks;
    uint64_t marked_frame; /* the next one, counted from the leaf; UINT64_MAX if there is none */
};

/* Whether the user frames come from a walk. Each is then stored as an address to be named at. */
static inline bool outcome_is_of_walk(enum outcome outcome)
{
    return outcome != OUTCOME_KERNEL_ONLY && outcome != OUTCOME_RECORDED_CHAIN;
}

void remark_begin(struct packer *remark, enum outcome outcome, uint32_t borrowed_frames);
/* `gap` counts the frames since the last marked one, or since the chain's start. */
void remark_add_mark(struct packer *remark, uint32_t gap, uint64_t mark);

/* One that is malformed is not present. */
struct remark remark_open(struct bytes bytes);
/* Gives the mark of `marked_frame`, and moves on. */
uint64_t remark_take_mark(struct remark *remark);
