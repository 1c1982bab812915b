/* A perf map: lines of "START SIZE name". It does not say when each was true. */
#pragma once

#include "base/file_contents.h"
#include "base/interner.h"
#include "process/jit.h"

struct jit_map;

/* Takes lines off `text` up to the next of that form. False if there is none. */
bool jit_map_take_line(struct bytes *text, struct jit_range *range, struct bytes *name);

/*
 * Takes `contents` over. `is_settled` says that it was all written before the first sample, so that
 * the last line to cover an address is the true one.
 */
struct jit_map *jit_map_create(struct file_contents contents, bool is_settled);
void jit_map_destroy(struct jit_map *map);

/* What all the lines that cover `address` agree on. The name is kept in `names`. */
struct jit_claim jit_map_find(const struct jit_map *map, uint64_t address, struct interner *names);
