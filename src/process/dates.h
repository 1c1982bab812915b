/* Turns times on a recording's clock into dates, to be compared with those of files. */
#pragma once

#include "image/image.h"
#include "perfdata/recording.h"

/* Sets the dates of a file that was mapped at `time`, as far as they are known and of use. */
void date_mapping(struct image_identity *identity, const struct recording_info *recording,
                  uint64_t time);
