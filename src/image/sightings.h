/* Remembers what is at each recorded path, so that many mappings of a file cost one stat(). */
#pragma once

#include "base/file_contents.h"
#include "base/table.h"
#include "image/image.h"

/* All zeroes is empty. Not thread-safe. */
struct sightings {
    struct table by_path;
};

/* All zeroes if no file is there or the mapping has no date. `path` is an interned string. */
struct file_status status_at(struct sightings *sightings, const char *path,
                             const struct image_identity *identity);
void sightings_free(struct sightings *sightings);
