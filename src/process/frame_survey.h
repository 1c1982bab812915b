/*
 * Learns from a process's samples, in time order, whether its JIT compiler was told to give every
 * function a frame record. Without that option, functions that have none use the frame pointer for
 * data, which soon shows as a record that does not lead to another.
 */
#pragma once

#include "perfdata/record.h"
#include "process/address_space.h"

enum {
    SURVEY_CALLERS = 24,
};

/* All zeroes is a survey that has seen nothing. */
struct frame_survey {
    bool has_seen_break;
    uint32_t caller_count;
    uint32_t callers[SURVEY_CALLERS]; /* the low halves of return addresses in sound records */
};

/* Takes in a sample with these user registers, and tells whether the option now shows. */
bool survey_shows_frames(struct frame_survey *survey, const struct address_space *code,
                         const struct sample_record *sample, uint64_t sp, uint64_t fp);
