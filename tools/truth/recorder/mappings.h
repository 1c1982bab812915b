/* The mappings of a process, as /proc lists them. */
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    MAPPING_PATH_SIZE = 1024
};

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode;
    uint32_t major;
    uint32_t minor;
    uint32_t protection;          /* PROT_ bits */
    uint32_t sharing;             /* MAP_SHARED or MAP_PRIVATE */
    uint32_t number;              /* in the truth file; 0 until it is written there */
    char path[MAPPING_PATH_SIZE]; /* as perf spells it: anonymous memory is "//anon" */
};

typedef ARRAY(struct mapping) mapping_list;

/* The caller frees the array. */
mapping_list mappings_read(pid_t tid);

/* NULL if nothing is mapped there. */
const struct mapping *mappings_find(const mapping_list *mappings, uint64_t address);

bool mapping_equals(const struct mapping *left, const struct mapping *right);
bool mapping_is_code(const struct mapping *mapping);
