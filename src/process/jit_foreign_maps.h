/*
 * A process in a pid namespace names its perf map by a pid that the recording does not hold. This
 * finds such maps by the code that they describe. It remembers the folders and maps that it has
 * read, since every JIT process without a map asks. Thread-safe.
 */
#pragma once

#include "process/jit_files.h"
#include "process/jit_ranges.h"

struct foreign_maps;

struct foreign_maps *foreign_maps_create(void);
void foreign_maps_destroy(struct foreign_maps *maps);

/*
 * Loads, as one text, the maps of any pid that describe code in one of the regions. Only regions at
 * random addresses are evidence.
 */
bool foreign_maps_load(struct foreign_maps *maps, const struct jit_places *places,
                       const struct jit_range *regions, size_t count,
                       struct file_contents *contents);
