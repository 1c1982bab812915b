/*
 * Tells which mappings were of an earlier file than the one that is now at their path. perf reads
 * build ids by path when it ends, so those of a file replaced before then are the later file's.
 */
#pragma once

#include "base/file_contents.h"
#include "base/table.h"
#include "image/image.h"

/* What was last seen at each path. All zeroes is empty. Not thread-safe. */
struct sightings {
    struct table by_path;
};

struct replacement {
    int64_t modified_at; /* of the file at the path; 0 if that is not known */
    bool after_mapping;
    bool during_recording; /* implies the former */
};

/* `path` stays in place as long as `sightings`, and is known by its address. */
struct replacement find_replacement(struct sightings *sightings, const char *path,
                                    const struct image_identity *identity);
void sightings_free(struct sightings *sightings);
