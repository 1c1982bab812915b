/* A perf map: lines of "START SIZE name". Where ranges overlap, the later line wins. */
#pragma once

#include "image/file_contents.h"

struct jit_map;

/* Takes `contents` over. Lines of any other form are passed over. */
struct jit_map *jit_map_create(struct file_contents contents);
void jit_map_destroy(struct jit_map *map);

/* Thread-safe. NULL if no line covers `address`; the name lives as long as the map. */
const char *jit_map_find(struct jit_map *map, uint64_t address, uint64_t *start);
