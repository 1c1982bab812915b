/*
 * Stands between the pipeline and a sink, and completes cut stacks. It holds samples back, a
 * bounded stretch of the recording at a time, so that they can borrow from later ones too.
 */
#pragma once

#include "base/text.h"
#include "session/donors.h"
#include "unwind/sink.h"

struct held_sample {
    struct unwound_sample sample;
    size_t first_frame, first_field;
    uint32_t position;
};

struct stitcher {
    struct sample_sink sink;  /* give this to the pipeline */
    struct sample_sink *next; /* unless it takes samples in order, only cut stacks are held */
    size_t worker;            /* its own number, among those that `next` knows */
    struct donors donors;
    ARRAY(struct held_sample) held;
    struct frames held_frames;
    struct text held_fields;
    size_t stretch; /* frames seen since the last release */
    struct frames stitched;
};

struct stitcher stitcher_make(struct sample_sink *next, size_t worker);

/* Hands on what is still held, and frees the stitcher. */
void stitcher_finish(struct stitcher *stitcher);
