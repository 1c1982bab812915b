/* A perf map: lines of "START SIZE name". It does not say when each was true. */
#pragma once

#include "image/file_contents.h"
#include "process/jit.h"

struct jit_map;

/* Takes `contents` over. Lines of any other form are passed over. */
struct jit_map *jit_map_create(struct file_contents contents);
void jit_map_destroy(struct jit_map *map);

/* Thread-safe. What all the lines that cover `address` agree on. A name lives as long as the map.
 */
struct jit_claim jit_map_find(struct jit_map *map, uint64_t address, bool wants_name);
