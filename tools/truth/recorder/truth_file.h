/* Writes the true chains, as lines of text. Mappings and frames count from 1 and samples from 0,
 * each in the order of their lines; 0 stands for no mapping or no frame. Addresses are hexadecimal.
 *
 *     mapping START FILE_OFFSET LOAD_BIAS PATH
 *     frame ADDRESS MAPPING CALLER call|interrupted|planted
 *     sample PC MAPPING TOP_FRAME HELD    the dump holds the addresses of the first HELD frames
 *     jump FRAME DESTINATION              the function called at FRAME left for DESTINATION
 */
#pragma once

#include "mappings.h"
#include "shadow.h"

#include <stdio.h>

/* `file` stays the caller's, who checks it for errors. */
struct truth_file {
    FILE *file;
    uint32_t mapping_count;
    frame_id frame_count;
};

/* Returns the mapping's number. */
uint32_t truth_file_mapping(struct truth_file *truth, const struct mapping *mapping,
                            uint64_t load_bias);

/* Writes the frames made since the last call, whose addresses lie in `mappings`. */
void truth_file_new_frames(struct truth_file *truth, const struct shadow *shadow,
                           const mapping_list *mappings);

void truth_file_sample(struct truth_file *truth, uint64_t pc, const mapping_list *mappings,
                       frame_id top, unsigned held);

void truth_file_jump(struct truth_file *truth, frame_id frame, frame_id destination);
